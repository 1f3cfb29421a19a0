"""What the test tools and the standard library mean by certain names."""

import re


def _compile(choices: str) -> re.Pattern[str]:
    """Build a pattern for a whole name from alternatives that white space separates."""
    return re.compile(f"(?:{'|'.join(choices.split())})$")


# Calls that only build a value.
PLAIN_CALL = _compile(
    r"""builtins\.(abs|all|any|bool|bytearray|bytes|chr|complex|dict|divmod|enumerate|float|format)
    builtins\.(frozenset|hasattr|hex|int|isinstance|issubclass|len|list|max|memoryview|min|object)
    builtins\.(ord|pow|range|repr|reversed|round|set|slice|sorted|str|sum|super|tuple|zip)
    builtins\.(\w*(Error|Exception|Warning)|bytes\.fromhex|dict\.fromkeys)
    (datetime|decimal|fractions|ipaddress|zoneinfo)\.(?!\w*context|reset)[\w.]+
    (base64\.\w*(16|32|64)\w+|math\.\w+|textwrap\.\w+|uuid\.(UUID|uuid\d)|struct\.(pack|Struct))
    (json\.(dumps|loads)|re\.(compile|escape)|io\.(StringIO|BytesIO)|copy\.(deep)?copy)
    pathlib\.\w*Path(\.cwd)? os\.(environ\.get|getcwd|fspath|path\.\w+|getenv) shutil\.which
    platform\.\w+ sys\.(platform|version)\.\w+ importlib\.util\.find_spec logging\.getLogger
    collections\.(namedtuple|OrderedDict|Counter|deque) types\.(SimpleNamespace|MappingProxyType)
    itertools\.(product|chain|combinations|permutations) functools\.partial enum\.auto
    typing(_extensions)?\.(TypeVar|NewType|ParamSpec|NamedTuple|TypedDict) dataclasses\.field
    pytest\.(param|approx|raises|warns) contextlib\.nullcontext
    (unittest\.)?mock\.(\w*Mock|call|mock_open) hypothesis\.strategies\.(?!register)\w+
    numpy\.(array|asarray|arange|linspace|zeros|ones|eye|dtype|u?int\d*|float\d*)
    django\.(utils\.timezone\.(now|datetime|timedelta)|urls\.reverse_lazy)
    django\.contrib\.auth\.get_user_model"""
)
PLAIN_METHOD = _compile(
    r"""[lr]?strip r?split splitlines join format encode decode lower upper title startswith
    endswith replace removeprefix removesuffix zfill hex to_bytes isoformat timestamp astimezone
    date total_seconds items keys values get copy resolve absolute joinpath with_name with_suffix
    read_text read_bytes exists is_file is_dir r?glob iterdir as_posix"""
)
# Arguments that the function they are given to will call.
CALLED_ARGUMENT = _compile(r"key ids idgen default_factory cls \w*hook parse_\w+")
USED_UP_BY_READING = _compile(
    r"iter map filter zip enumerate reversed product chain combinations permutations count cycle "
    r"open r?glob iterdir"
)
# Decorators that touch nothing but the function or class below them.
PLAIN_DECORATOR = _compile(
    r"""builtins\.(staticmethod|classmethod|property) abc\.abstractmethod
    functools\.(wraps|cache|lru_cache|cached_property|total_ordering) dataclasses\.dataclass
    contextlib\.(async)?contextmanager enum\.unique attrs?\.(s|define|frozen)
    typing(_extensions)?\.(final|overload|override|runtime_checkable|no_type_check)
    unittest\.(case\.)?(skip|skipIf|skipUnless|expectedFailure) (unittest\.)?mock\.patch(\.\w+)?
    django\.test\.(utils\.|testcases\.)?(override_settings|modify_settings|tag|skip\w+DBFeature)
    freezegun\.freeze_time time_machine\.travel responses\.activate respx\.mock moto\.mock_\w+
    requests_mock\.Mocker hypothesis\.(given|settings|example|seed|strategies\.composite)
    parameterized\.parameterized\.expand ddt\.(ddt|data|unpack) flaky\.flaky"""
)
MARK = _compile(r"pytest\.mark\.\w+")
FIXTURE = _compile(r"pytest(_asyncio)?\.(yield_)?fixture")

# What a test tool looks for in a module or a class, by name alone.
HOOK = _compile(
    r"""__\w+__ pytest_\w+ pytestmark load_tests test_suite collect_ignore\w* runTest
    (?i:(async_?)?(set_?up|tear_?down)_?(module|function|class|method|package|test_?data)?)"""
)
# Base classes from outside the project that have no tests, and whose members are known.
KNOWN_BASE = _compile(
    r"""builtins\.object abc\.ABC typing\.Generic unittest\.[\w.]*TestCase
    (django|rest_framework)\.[\w.]*TestCase"""
)
DJANGO_MEMBER = _compile(
    r"""(async_)?client(_class)? databases fixtures settings modify_settings available_apps
    serialized_rollback reset_sequences captureOnCommitCallbacks host port live_server_url
    allowed_host static_handler server_thread\w* ensure_connection_patch_method
    _(pre|post|fixture|enter|rollback|databases|overridden|modified|setup|reset|should|validate)_\w+
    _(add|remove)_databases_failures _(assert|check_test|get_template|make_conn|disallowed)\w*
    _(create_server|start_server|terminate)_thread _text_repr
    assert((Not)?(Contains|InHTML)|Redirects|URLEqual|Form(set|Set)?Error|Template(Not)?Used)
    assert((Raises|Warns)Message|FieldOutput|(HTML|JSON|XML)(Not)?Equal|Query[sS]etEqual|NumQueries)
    """
)
PYTEST_FIXTURE = _compile(
    r"""request cache cap(sys|fd)(binary)? capteesys caplog doctest_namespace monkeypatch pytester
    pytestconfig record_\w+ recwarn subtests testdir tmp_?(path|dir)(_factory)?"""
)
# Fixtures of well-known plugins, which reach a test that never names them.
PLUGIN_FIXTURE = _compile(
    r"""_\w+ django_\w+ (transactional_)?db live_server event_loop\w* anyio_\w+ base_url vcr\w*
    faker_\w+ celery_\w+ browser_\w+ record_mode worker_id"""
)
# Those that the other fixtures of a plugin ask for.
PLUGIN_INPUT = _compile(
    r"app client config settings admin_user browser context page loop driver\w* \w+_config"
)
