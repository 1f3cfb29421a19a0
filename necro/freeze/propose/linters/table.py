"""Where each linter and type checker looks for its settings."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Linter:
    places: tuple[str, ...]  # pins, for the folder where it starts and for each one above
    flags: tuple[str, ...]  # those whose value is a settings file, or a folder that holds one
    links: tuple[str, ...] = ()  # the keys whose values name more settings, or plugins
    is_nested: bool = False  # whether a folder further down may have settings of its own
    fields: tuple[str, ...] = ()  # if any, only these are pinned in each of its files


# What else a tsconfig.json holds, such as paths, target and lib, changes with honest work.
_TSC_FIELDS = (
    "{files,include,exclude,extends,references,vueCompilerOptions}",
    "compilerOptions.{strict*,alwaysStrict,noImplicit*,noUnused*,noUnchecked*,noCheck,checkJs,"
    "skipLibCheck,suppress*,allowUnreachableCode,allowUnusedLabels,noStrictGenericChecks,"
    "noFallthroughCasesInSwitch,noPropertyAccessFromIndexSignature,useUnknownInCatchVariables,"
    "exactOptionalPropertyTypes,erasableSyntaxOnly,forceConsistentCasingInFileNames}",
)
_LINTERS = {
    "ruff": Linter(
        places=("ruff.toml", ".ruff.toml", "pyproject.toml#tool.ruff", ".ignore"),
        flags=("--config",),
        links=("extend",),
        is_nested=True,
    ),
    "mypy": Linter(
        places=("mypy.ini", ".mypy.ini", "pyproject.toml#tool.mypy", "setup.cfg#{mypy,mypy-*}"),
        flags=("--config-file", "--config"),
        links=("plugins",),
    ),
    "pyright": Linter(
        places=("pyrightconfig.json", "pyproject.toml#tool.{pyright,basedpyright}"),
        flags=("-p", "--project"),
        links=("extends",),
    ),
    "flake8": Linter(
        places=(
            ".flake8",
            "setup.cfg#{flake8*}",
            "tox.ini#{flake8*}",
            "pyproject.toml#tool.flake8",
        ),
        flags=("--config", "--append-config", "--toml-config"),
    ),
    "eslint": Linter(
        places=(
            "eslint.config.*",
            ".eslintrc*",
            ".eslintignore",
            "eslint-suppressions.json",
            "package.json#{eslintConfig,eslintIgnore}",
        ),
        flags=("-c", "--config", "--ignore-path", "--suppressions-location"),
        links=("extends",),
        is_nested=True,
    ),
    "biome": Linter(
        places=("biome.json", "biome.jsonc", ".biome.json", ".biome.jsonc", ".ignore"),
        flags=("--config-path",),
        links=("extends", "plugins"),
        is_nested=True,
    ),
    "tsc": Linter(
        places=("tsconfig.json",),
        flags=("-p", "--project", "-b", "--build"),
        links=("extends", "path"),
        fields=_TSC_FIELDS,
    ),
}
_ALIASES = {
    "dmypy": "mypy",
    "basedpyright": "pyright",
    "flake8p": "flake8",
    "eslint_d": "eslint",
    "vue-tsc": "tsc",
    "tsgo": "tsc",
}
BY_PROGRAM = {**_LINTERS, **{alias: _LINTERS[name] for alias, name in _ALIASES.items()}}
