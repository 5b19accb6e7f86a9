"""Find the lucky ones among a model's accepted samples, and say how far to trust that.

Start reading at `rewardlearn.audit.auditing`. Nothing in this package imports torch.
"""
