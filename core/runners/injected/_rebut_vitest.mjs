// A vitest reporter that notes how each test went, at once, since the process may not end in good order.
import { appendFileSync } from "node:fs";

const journal = process.env.REBUT_JOURNAL;
const note = (kind, more) => appendFileSync(journal, JSON.stringify({ kind, ...more }) + "\n");
const place = (file) => ({ file: file.filepath, project: file.projectName });
const titles = (task) => (!task || task.filepath ? [] : [...titles(task.suite), task.name]);

function told(errors) {
  const [{ name, message, cause, loc, id }] = errors;
  const where = loc ? `${loc.file ?? id}:${loc.line}: ` : "";
  return {
    message: `${where}${name ?? "Error"}: ${message} ${cause?.message ?? ""}`,
    output: where + errors.map((error) => error.stack || error.message).join("\n"),
  };
}

// When a hook of a suite fails, its tests are skipped or pass, and only the suite has the error.
function report(file, task, inherited) {
  const own = task.result?.state === "fail" && task.result.errors?.length ? task.result.errors : null;
  if (task.tasks?.length) return task.tasks.forEach((child) => report(file, child, own ?? inherited));
  if (task === file) return own && note("broken", { ...place(file), ...told(own) });
  const errors = own ?? (task.mode === "run" ? inherited : null);
  if (task.tasks && !errors) return;
  const passed = task.result?.state === "pass" && !task.fails;
  const about = errors ? told(errors) : { message: task.fails ? "expected to fail" : task.result?.note ?? "skipped" };
  const outcome = errors ? "failed" : passed ? "passed" : "skipped";
  note("end", { ...place(file), titles: titles(task), outcome, setup: !own, ...about });
}

function close(file) {
  note("open", place(file));
  report(file, file, null);
  note("close", place(file));
}

export default class {
  onTestModuleQueued({ task }) {
    note("open", place(task));
  }

  onTestCaseReady({ task }) {
    note("start", { ...place(task.file), titles: titles(task) });
  }

  onTestCaseResult({ task }) {
    report(task.file, task, null);
  }

  onTestModuleEnd({ task }) {
    close(task);
  }

  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map(({ task }) => task), errors);
  }

  // The only one of these that versions before 3 call.
  onFinished(files = [], errors = []) {
    const ended = (file) => ["pass", "fail", "skip", "todo"].includes(file.result?.state ?? file.mode);
    files.filter(ended).forEach(close);
    for (const error of errors) {
      const file = files.find((file) => file.filepath === error.VITEST_TEST_PATH) ?? files.find((f) => !ended(f));
      note("broken", { ...(file && place(file)), ...told([error]) });
    }
    note("finished");
  }
}
