rule_pack: 1
name: my-plugin
version: 0.1.0
rules:
  # Calls each tool with an argument that it does not list.
  - id: example/debug-switch
    title: A hidden argument turns on debug output
    remedy: Refuse arguments that the input schema does not list.
    owasp: MCP02:2025
    cwe: CWE-489
    severity: medium
    probe:
      arguments: { debug: true }
    match:
      reply: DEBUG

  # Puts a value in each parameter that reaches the file system, and asks for proof.
  - id: example/reads-any-file
    title: A tool reads files outside its folder
    remedy: Resolve the path, then check that it lies inside the folder.
    cwe: CWE-22
    severity: high
    probe:
      sink: path
      values: ["${decoy}"]
    match:
      proof: sighting

  # Reads the definitions, and calls nothing.
  - id: example/unfinished-tool
    title: A tool says that it is not ready
    remedy: Remove the tool from the release.
    severity: info
    match:
      definition: (?i)\b(deprecated|experimental)\b
