// vitest wants a module of its own for a reporter, and would transform whatever it imported.
export default globalThis[Symbol.for("necro.vitest.reporter")];
