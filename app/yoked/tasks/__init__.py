"""What a task must provide, and the tasks that ship with Yoked."""
