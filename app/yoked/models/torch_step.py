"""One step of learning for a batch of members of a lab's torch module, as a single graph."""

import logging
import shutil
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self, cast

import torch
from torch import Tensor, nn
from torch.func import functional_call, grad, vmap
from torch.fx.experimental.proxy_tensor import make_fx

from yoked.lessons import Layout
from yoked.models import torch_loop
from yoked.models.running import LANES
from yoked.models.torch_form import form_of

log = logging.getLogger(__name__)

Tensors = dict[str, Tensor]
"""By a module's own names, with a first axis over members. Names with a slash are Yoked's."""
Graph = Callable[..., Sequence[Tensor]]

_MOST_WEIGHTS = 2**24
_MOMENTS = {
    type(None): (),
    torch.optim.SGD: ("first",),
    torch.optim.Adam: ("first", "second"),
    torch.optim.AdamW: ("first", "second"),
}
_UNBATCHED_OPTIONS = ("nesterov", "dampening", "amsgrad", "maximize")
_HOOKS = (
    "_backward_hooks",
    "_backward_pre_hooks",
    "_post_accumulate_grad_hooks",
    "_optimizer_step_pre_hooks",
    "_optimizer_step_post_hooks",
)


def options_of(optimiser: torch.optim.Optimizer | None) -> list[float]:
    """The rate, the weight decay, the two moments' decays and epsilon."""
    if optimiser is None:
        return [0.0] * 5
    [group] = optimiser.param_groups
    decays = group.get("betas") or (group["momentum"], 0)
    return [group["lr"], group["weight_decay"], *decays, group.get("eps", 0)]


class _Caller(nn.Module):
    """Calls a function of the module, so that `functional_call` covers its loss too."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, function: Callable[..., Any], *arguments: Any) -> Any:
        return function(self.module, *arguments)


class TrainingStep:
    """Takes the module over. Raises if it, or its own optimiser, cannot be batched."""

    def __init__(
        self,
        module: nn.Module,
        optimiser: torch.optim.Optimizer | None,
        layout: Layout,
        varied: list[str],
    ) -> None:
        self.layout, self.varied, self.dtype = layout, varied, torch_loop.dtype_of(module)
        self.form, self.moments = form_of(module, optimiser, varied), _MOMENTS[type(optimiser)]
        weights = list(module.parameters())
        [group] = optimiser.param_groups if optimiser else [{"params": weights}]
        self._decoupled = type(optimiser) is torch.optim.AdamW or group.get(
            "decoupled_weight_decay"
        )
        optimised = {id(weight) for weight in group["params"] if weight.requires_grad}
        self.trained = [name for name, each in module.named_parameters() if id(each) in optimised]
        parts = (optimiser, *weights, *module.modules())
        if (
            sum(each.numel() for each in weights) * LANES > _MOST_WEIGHTS
            or any(map(group.get, _UNBATCHED_OPTIONS))
            or any(getattr(part, hooks, None) for part in parts for hooks in _HOOKS)
            or "step" in getattr(optimiser, "__dict__", ())
        ):
            raise NotImplementedError
        self._template = _Caller(module)
        for name in varied:
            path, _, own = name.rpartition(".")
            delattr(module.get_submodule(path), own)
            module.get_submodule(path).register_buffer(own, torch.zeros(()))
        self._graphs: dict[bool, Graph] = {}
        self._looks: dict[tuple[int, int], Callable[..., Tensor]] = {}

    def __deepcopy__(self, _memo: object) -> Self:
        return self

    def _call(self, tensors: Mapping[str, Tensor], *arguments: Any) -> Any:
        own = {f"module.{name}": each for name, each in tensors.items() if "/" not in name}
        return functional_call(self._template, own, arguments)

    def hidden(self, tensors: Tensors, inputs: Tensor) -> Tensor:
        """For each member and row of inputs. It has no units if there is no hidden layer."""

        def of_one(own: Tensors, row: Tensor) -> Tensor:
            seen: Tensor | None = self._call(own, torch_loop.hidden_activity, row[None])
            return row[:0] if seen is None else seen.flatten()

        def of_all(own: Tensors, rows: Tensor) -> Any:
            return vmap(vmap(of_one, (None, 0)), (0, None))(own, rows)

        if (size := (len(tensors["/steps"]), len(inputs))) not in self._looks:
            with torch_loop.looking(self._template):
                self._looks[size] = make_fx(of_all)(tensors, inputs)
        return self._looks[size](tensors, inputs)

    def run(
        self, tensors: Tensors, lessons: Sequence[Tensor], passes: int, *, compiled: bool
    ) -> Tensor:
        """Changes the tensors of its members. Each of `lessons` is (trials, members, ...)."""
        teaches, names, outputs = (~lessons[-1].isnan()).any(dim=-1), list(tensors), []
        state, trials = list(tensors.values()), [each.unbind() for each in lessons]
        with torch.no_grad():
            for _ in range(passes):
                factors = self._factors(tensors["/options"], tensors["/steps"], teaches)
                tensors["/steps"] += teaches.sum(dim=0)
                for lesson in zip(*trials, factors.unbind(), strict=True):
                    if compiled not in self._graphs:
                        self._graphs[compiled] = self._graph(names, [*lesson, *state], compiled)
                    outputs.append(self._graphs[compiled](*lesson, *state)[0])
        return torch.stack(outputs, dim=1)

    def _factors(self, options: Tensor, steps: Tensor, teaches: Tensor) -> Tensor:
        """The numbers of `_update`, for each trial. Without a target, they change nothing."""
        rate, decay, beta_1, beta_2, epsilon = options.double().unbind(dim=1)
        keep, gains = torch.ones_like(rate), (torch.ones_like(rate), 0 * rate)
        if self._decoupled:
            keep, decay = 1 - rate * decay, 0 * decay
        if "second" in self.moments:
            done = (steps + teaches.cumsum(dim=0)).clamp(min=1)
            correction, gains = (1 - beta_2**done).sqrt(), (1 - beta_1, 1 - beta_2)
            rate, epsilon = rate * correction / (1 - beta_1**done), epsilon * correction
        factors = (rate, keep, decay, beta_1, gains[0], beta_2, gains[1], epsilon)
        idle = (0, 1, 0, 1, 0, 1, 0, 1)
        pairs = zip(factors, idle, strict=True)
        return torch.stack([torch.where(teaches, *pair) for pair in pairs], dim=1).to(self.dtype)

    def _graph(self, names: Sequence[str], examples: Sequence[Tensor], compiled: bool) -> Graph:
        def step(*arguments: Tensor) -> tuple[Tensor]:
            inputs, asked, target, factors, *state = arguments
            tensors = dict(zip(names, state, strict=True))
            weights = {name: tensors[name] for name in self.trained}
            slopes, outputs = vmap(grad(self._loss, has_aux=True))(
                weights, tensors, inputs, asked, target
            )
            for name in weights:
                self._update(tensors, name, slopes[name], factors)
            return (outputs,)

        compiled = compiled and any(map(shutil.which, ("g++", "clang++")))

        def product(left: Tensor, right: Tensor) -> Any:
            """A library's matrix product costs more to call, for each member, than to work out."""
            if left.shape[2] == 1:
                return left * right
            return (left[..., None] * right[:, None]).sum(dim=2) if compiled else NotImplemented

        # Traced once, since vmap's own work would otherwise take half of each step.
        tracer = make_fx(step, decomposition_table={torch.ops.aten.bmm.default: product})
        graph = tracer(*(each.clone() for each in examples))
        graph.graph.eliminate_dead_code()
        graph.recompile()
        if compiled:
            try:
                # Not `torch.compile`, whose checks at each call would take as long as the step.
                from torch._inductor import compile as compile_graph

                return cast("Graph", compile_graph(graph, list(examples), {"size_asserts": False}))
            except Exception:
                log.warning("The model could not be compiled, so it runs slowly.", exc_info=True)
                return self._graph(names, examples, compiled=False)
        return graph

    def _loss(
        self, weights: Tensors, tensors: Tensors, inputs: Tensor, asked: Tensor, target: Tensor
    ) -> tuple[Tensor, Tensor]:
        def loss(module: nn.Module) -> tuple[Tensor, Tensor]:
            outputs = torch_loop.by_question(module, self.layout, module(inputs[None]))
            output = (outputs * asked).sum(dim=0)
            # Without a target, a loss of the module's own may have no finite slope.
            own = hasattr(module, "loss")
            scored = torch.where(target.isnan().all(), output.detach(), output) if own else output
            return torch_loop.loss_of(module, scored, target), output.detach()

        return self._call(tensors | weights, loss)  # type: ignore[no-any-return]

    def _update(self, tensors: Tensors, name: str, slope: Tensor, factors: Tensor) -> None:
        weight = tensors[name]
        rate, keep, decay, beta_1, gain_1, beta_2, gain_2, epsilon = factors.reshape(
            len(factors), -1, *[1] * (weight.ndim - 1)
        )
        if self.moments:
            slope = slope.addcmul(decay, weight)
            move = tensors[f"{name}/first"].mul_(beta_1).addcmul_(gain_1, slope)
            if "second" in self.moments:
                second = tensors[f"{name}/second"].mul_(beta_2).addcmul_(gain_2 * slope, slope)
                move = move / second.sqrt().add_(epsilon)
            slope = move
        if self._decoupled:
            weight.mul_(keep)
        weight.addcmul_(rate, slope, value=-1)
