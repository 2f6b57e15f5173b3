"""Each use that has several steps, once. The CLI, the Python API and MCP all call these."""
