"""Starting and stopping the processes of one install."""
