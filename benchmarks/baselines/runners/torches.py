"""PyTorch helpers of the runners."""

import numpy as np
import torch

OPTIMIZERS = {"sgd": torch.optim.SGD, "adagrad": torch.optim.Adagrad, "adam": torch.optim.Adam}


def configure_torch(threads: int) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)
    torch.sparse.check_sparse_tensor_invariants.disable()


def create_optimizer(
    model: torch.nn.Module, name: str, learning_rate: float, is_sparse: bool
) -> torch.optim.Optimizer:
    for module in model.modules():
        if isinstance(module, torch.nn.Embedding):
            module.sparse = is_sparse
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    return OPTIMIZERS[name](parameters, lr=learning_rate, fused=not is_sparse)


def concatenate_columns(*tables: torch.Tensor) -> np.ndarray:
    return torch.hstack(tables).detach().numpy()


def split_complex_parts(table: np.ndarray) -> tuple[torch.Tensor, ...]:
    """Return the real and the imaginary parts of factfill's complex vectors."""
    return tuple(part.contiguous() for part in torch.from_numpy(table).chunk(2, dim=1))
