- id: rebut
  name: rebut
  description: Runs the tests on the staged change, to catch regressions and weakened tests. It needs no model.
  entry: rebut review --staged --model none --depth quick
  language: python
  pass_filenames: false
  require_serial: true
  always_run: true # a commit that only deletes a test hands over no file
  stages: [pre-commit]
