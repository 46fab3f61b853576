"""`python -m agentcli`."""

from agentcli.cli import main

if __name__ == "__main__":
    main()
