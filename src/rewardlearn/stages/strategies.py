"""Lightning's strategies, for a model that its run has placed and will go on using."""

from lightning.pytorch.strategies import DDPStrategy, SingleDeviceStrategy, Strategy
from torch import distributed


class _StaysOnDevice(Strategy):
    def teardown(self) -> None:
        """Do not copy the model and the optimizers to the host, as Lightning does after a fit."""
        for optimizer in self.optimizers:
            optimizer.state.clear()  # the run's progress keeps what a checkpoint needs of it
        assert self.accelerator
        self.precision_plugin.teardown()
        self.accelerator.teardown()
        self.checkpoint_io.teardown()


class OneRank(SingleDeviceStrategy, _StaysOnDevice):
    """Trains on one device, and leaves the model there."""


class SeveralRanks(DDPStrategy, _StaysOnDevice):
    """Trains on several ranks, and leaves the model on their devices."""

    def configure_ddp(self) -> None:
        """Start all ranks from the first one's weights, if possible without torch's wrapper.

        The modules sum their gradients themselves. The wrapper would set aside room for one more
        copy of them, and cannot hold sharded weights. It serves only to keep stored buffers, such
        as the statistics of batch normalisation, the same on every rank.
        """
        module = self.lightning_module
        assert module
        state, buffers = module.state_dict(), dict(module.named_buffers())
        if state.keys() & buffers.keys() and not module.get_submodule("policy").is_sharded:
            super().configure_ddp()
            return
        for name, parameter in module.named_parameters():
            if name in state:
                distributed.broadcast(parameter.data, src=0)
