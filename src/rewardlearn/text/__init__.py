"""What a task gets for free once its contexts are text: a policy, a search and a reward."""
