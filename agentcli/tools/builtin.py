"""The tools that work on a workspace, by name."""

from agentcli.tools.data.query import query_data
from agentcli.tools.read import read_file
from agentcli.tools.search import glob, grep
from agentcli.tools.shell import bash, job
from agentcli.tools.symbols import find_symbol
from agentcli.tools.tool import Tool
from agentcli.tools.web.fetch import fetch_url
from agentcli.tools.web.search import web_search
from agentcli.tools.write import edit_file, write_file

_LOCAL = (read_file, write_file, edit_file, glob, grep, bash, job, find_symbol)
TOOLS: dict[str, Tool] = {tool.name: tool for tool in (*_LOCAL, fetch_url, web_search, query_data)}
