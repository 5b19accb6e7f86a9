"""Small modules and Trainers for the tests of the Lightning API, importable by other processes."""

import torch
from lightning.pytorch import Trainer

from rewardlearn import MAPO, BufferDataModule, ContrastiveStart, LinearReward, MeRLModule
from rewardlearn.core.seeding import seeded
from tests.toy import Ordered, Shape, TablePolicy


class Unbounded(Shape):
    """Standardised on the first buffers, so a resumed fit must restore its mean and scale."""

    bounded = False


def merl(objective=None, policy=TablePolicy, **options):
    with seeded(0):
        parts = policy().double(), LinearReward(Shape.names).double(), objective or MAPO()
    parts[0].table.data /= 5  # a nearly uniform policy finds many different successes
    return MeRLModule(*parts, **{"lr": 0.05, "meta_lr": 0.05, "entropy": 0.01} | options)


def toy_data(**options):
    """Seven contexts whose buffers start incomplete, and grow in training."""
    defaults = {"batch_size": 3, "meta_batch_size": 3, "eval_batch_size": 2, "start_samples": 14}
    return BufferDataModule(Ordered((1, 2, 3, 2, 1, 3, 2)), [Unbounded()], **defaults | options)


def trainer_for(steps, **options):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    defaults = {"accelerator": "cpu", "val_check_interval": 3, "check_val_every_n_epoch": None}
    defaults["enable_checkpointing"] = any(
        hasattr(each, "best_model_path") for each in options.get("callbacks", ())
    )
    return Trainer(max_steps=steps, **quiet | defaults | options)


def state_of(module, data):
    """Gather all that a fit changes. Unlike its steps, Adam's moments show a gradient's size."""
    moments = [
        state["exp_avg"].flatten()
        for optimizer in module.trainer.optimizers
        for state in optimizer.state.values()
    ]
    return {
        "weights": module.state_dict(),
        "moments": torch.cat(moments),
        "buffers": [sorted(buffer.trajectories) for buffer in (*data.train, *data.val)],
    }


STOCK_FITS = {"uneven": {}, "empty_rank": {"batch_size": 1, "meta_batch_size": 1}}


def stock_fit(name, data_options, **hardware):
    """Fit, stop between two validations, resume and test. Return what came of it."""
    path = None
    for steps in (4, 9):
        module, data = merl(estimator="exact"), toy_data(**data_options)
        callbacks = [ContrastiveStart(steps=3)]
        trainer = trainer_for(steps, callbacks=callbacks, log_every_n_steps=2, **hardware)
        trainer.fit(module, datamodule=data, ckpt_path=path)
        trainer.save_checkpoint(path := f"{name}-{trainer.world_size}-{steps}.ckpt")
    outcome = state_of(module, data) | {"metrics": dict(trainer.callback_metrics)}
    return outcome | {"test": trainer.test(module, datamodule=data, verbose=False)}
