"""SCAN (Lake and Baroni, 2018), learned from where the agent ends up."""
