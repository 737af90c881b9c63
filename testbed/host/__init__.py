"""The machine: the sandbox, namespaces, child processes and kernel settings."""
