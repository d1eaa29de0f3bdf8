// A jest reporter that notes how each test went, at once, since the process may not end in good order.
const { appendFileSync } = require("node:fs");

const journal = process.env.REBUT_JOURNAL;
const note = (kind, more) => appendFileSync(journal, JSON.stringify({ kind, ...more }) + "\n");
const place = (test) => ({ file: test.path, project: test.context?.config?.displayName?.name });
const titles = (test) => [...test.ancestorTitles, test.title];
const gist = (text) => text.split(/\n\s+at |\n\s*Require stack:|\n\s*>? *\d+ \|/)[0];

function end(test, result) {
  const output = result.failureMessages.join("\n");
  const cause = result.failureDetails?.[0]?.cause?.message ?? "";
  const message = output ? `${gist(output)} ${cause}` : result.status;
  note("end", { ...place(test), titles: titles(result), outcome: result.status, message, output });
}

module.exports = class {
  // The tests run in this process, and one that parses its command line must not meet rebut's options.
  onRunStart() {
    process.argv.splice(2);
  }

  onTestFileStart(test) {
    note("open", place(test));
  }

  onTestCaseStart(test, started) {
    note("start", { ...place(test), titles: titles(started) });
  }

  onTestCaseResult(test, result) {
    end(test, result);
  }

  // Only here are the skipped tests told.
  onTestFileResult(test, { testResults, testExecError: error, failureMessage }) {
    note("open", place(test));
    testResults.forEach((result) => end(test, result));
    if (error) {
      const output = failureMessage || error.stack || "";
      const cause = output.match(/^\s*(\w*Error: .*|.*error.* TS\d+.*)/m)?.[1];
      note("broken", { ...place(test), message: cause ?? gist(error.message || output), output });
    }
    note("close", place(test));
  }

  onRunComplete() {
    note("finished");
  }
};
