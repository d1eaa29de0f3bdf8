// A reporter for node's runner that notes how each test went. Each test file's process loads it as well.
const { appendFileSync, readFileSync } = require("node:fs");
const { resolve } = require("node:path");

const journal = process.env.REBUT_JOURNAL;
const note = (kind, more) => appendFileSync(journal, JSON.stringify({ kind, ...more }) + "\n");
const hasTests = (file) => /\bnode:test\b|^\s*(await )?(describe|suite|it|test)\(/m.test(readFileSync(file, "utf8"));

// process.exit(0) drops the results that are not yet sent, and the file counts as passed.
if (process.env.NODE_TEST_CONTEXT && !process.env.REBUT_TEST_FILE) {
  const [{ exit }, file] = [process, (process.env.REBUT_TEST_FILE = process.argv[1])];
  process.exit = function (code) {
    const { stack } = new Error("process.exit");
    if (!/node:internal/.test(stack.split("\n")[2]) && hasTests(file)) {
      note("exit", { file, message: `the process ended with status ${code ?? 0}`, output: stack });
    }
    return exit.apply(process, arguments);
  };
}

function told(error) {
  const cause = error?.cause ?? error;
  const message = `${cause?.message ?? cause} ${cause?.cause?.message ?? ""}`;
  return { outcome: "failed", message, output: cause?.stack ?? message };
}

// The results that a finished test stands for, given those of its children.
function results({ name, details, skip, todo }, passed, children) {
  const isSuite = details.type === "suite";
  let own = passed ? { outcome: "passed" } : { ...told(details.error), setup: isSuite };
  if (skip || todo) own = { outcome: "skipped", message: [skip, todo].find((why) => why?.length) ?? "skipped" };
  const kind = details.error?.failureType;
  if (kind && kind !== "subtestsFailed" && !todo) {
    children = children.map((child) => (isSuite || child.cancelled ? { ...child, ...own } : child));
  }
  const stands = children.length ? own.outcome === "failed" && !children.some((c) => c.outcome === "failed") : true;
  const nested = children.map((c) => ({ ...c, titles: [name, ...c.titles], depth: isSuite ? c.depth + 1 : 1 }));
  if (!stands || (isSuite && own.outcome === "passed")) return nested;
  return [...nested, { ...own, titles: [name], depth: 1, cancelled: kind === "cancelledByParent" }];
}

module.exports = async function* (events) {
  let file, printed, below;
  for await (const { type, data } of events) {
    const isFile = data?.nesting === 0 && resolve(data.name ?? "") === data.file;
    if (type === "test:dequeue" && isFile) {
      if (file) note("close", { file });
      [file, printed, below] = [data.file, "", []];
      note("open", { file });
    } else if (type === "test:stderr" || type === "test:stdout") {
      printed = (printed + data.message).slice(-20000);
      yield data.message;
    } else if (type === "test:diagnostic" && /asynchronous activity/.test(data.message)) {
      printed += `${data.message}\n`;
    } else if (type === "test:fail" && isFile) {
      note("broken", { file, output: printed || data.details.error.message });
    } else if (type === "test:pass" && isFile) {
      if (!hasTests(file)) note("end", { file, titles: ["all"], outcome: "passed" });
    } else if (type === "test:pass" || type === "test:fail") {
      const found = results(data, type === "test:pass", below.splice(data.nesting + 1)[0] ?? []);
      if (data.nesting) (below[data.nesting] ??= []).push(...found);
      else found.forEach((result) => note("end", { file, ...result }));
    }
  }
  if (file) note("close", { file });
  note("finished");
};
