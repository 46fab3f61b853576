"""The tools that work on a workspace, by name."""

from agentcli.tools.read import read_file
from agentcli.tools.search import glob, grep
from agentcli.tools.shell import bash
from agentcli.tools.tool import Tool
from agentcli.tools.write import edit_file, write_file

TOOLS: dict[str, Tool] = {
    tool.name: tool for tool in (read_file, write_file, edit_file, glob, grep, bash)
}
