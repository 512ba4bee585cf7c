"""The hand network in 8-bit integers, which is faster than bfloat16 and as close to float32.

It is a MobileNetV2. Every channel gets a scale of its own, from the range that it took on sample crops. That scale is
folded into the weights on both sides, so the integer kernels need do no more than round.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handspan.landmarks.fast.runtime import compiled, op, ov
from handspan.landmarks.tracker import Pixels

Ranges = NDArray[np.floating]  # (lowest, highest and mean; the input channels of every convolution in turn)

_CHANNELS_AT_ONCE = 64


def measure_ranges(model: ov.Model, crops: Iterable[Pixels]) -> Ranges:
    axes = op.constant(np.array([0, 2, 3]))
    rows = [
        op.concat([reduce(layer.input_value(0), axes) for layer in _convolutions(model)], 0)
        for reduce in (op.reduce_min, op.reduce_max, op.reduce_mean)
    ]
    request = compiled(ov.Model(rows, model.get_parameters()), "f32")
    seen = np.array([list(request.infer(crop[None]).values()) for crop in crops])
    return np.stack([seen[:, 0].min(0), seen[:, 1].max(0), seen[:, 2].mean(0)])


def quantize(model: ov.Model, ranges: Ranges) -> None:
    layers = _convolutions(model)
    sums = [next(iter(layer.output(0).get_target_inputs())).get_node() for layer in layers]  # these add the biases
    constants = ov.Model([op.result(node.input_value(1)) for node in (*layers, *sums)], [])
    values = list(compiled(constants, "f32").infer({}).values())
    widths = [layer.input_value(0).shape[1] for layer in layers]
    inputs = [_Channels(part) for part in np.split(ranges.astype(np.float32), np.cumsum(widths)[:-1], axis=1)]
    is_clamped = [layer.input_value(0).get_node().get_type_name() == "Clamp" for layer in layers] + [False]
    # Half of the widest layers' channels never fire. A depthwise layer keeps those that its output needs.
    for index in range(2, len(layers) - 1):
        if values[index].ndim == 5:
            inputs[index].kept = inputs[index + 1].kept = inputs[index + 1].liveliest()
    for index, (layer, total, source) in enumerate(zip(layers, sums, inputs, strict=True)):
        target = inputs[index + 1] if is_clamped[index + 1] else None
        _quantize_layer(layer, total, values[index], values[len(layers) + index].ravel(), source, target)
        if is_clamped[index]:  # already in steps, and rounding to bytes clamps too
            steps = op.fake_quantize(sums[index - 1], *map(_constant, (0, 255, 0, 255)), 256)
        else:
            steps = op.fake_quantize(layer.input_value(0), *map(_constant, (source.low, source.high, 0, 255)), 256)
        layer.input(0).replace_source_output(steps.output(0))
    model.validate_nodes_and_infer_types()


def has_exact_integer_kernels() -> bool:
    """Without VNNI instructions, a CPU adds pairs of such products in 16 bits, which overflow."""
    bytes_ = op.parameter([1, 64, 8, 8], np.float32)
    steps = op.fake_quantize(bytes_, *map(_constant, (0, 255, 0, 255)), 256)
    weights = _weights(np.full((64, 64, 1, 1), 127), np.full((64, 1, 1, 1), 1 / 127))
    model = ov.Model([op.convolution(steps, weights, [1, 1], [0, 0], [0, 0], [1, 1])], [bytes_])
    request = compiled(model, "f32", PERF_COUNT=True)
    is_exact = np.allclose(request.infer(np.full((1, 64, 8, 8), 255, np.float32))[0], 64 * 255, rtol=1e-3)
    return is_exact and any("avx" in step.exec_type and "I8" in step.exec_type for step in request.profiling_info)


class _Channels:
    def __init__(self, ranges: Ranges) -> None:
        self.low, self.mean, self._spread = ranges[0].clip(max=0), ranges[2], ranges[1] - ranges[0]
        self.high = np.maximum(ranges[1], self.low + 0.05)
        self.step = (self.high - self.low) / 255
        self.kept = np.arange(len(self.low))

    def liveliest(self) -> NDArray[np.intp]:
        count = -(-int((self._spread > 1e-3).sum()) // _CHANNELS_AT_ONCE) * _CHANNELS_AT_ONCE
        return np.sort(np.argsort(-self._spread, kind="stable")[:count])


def _quantize_layer(
    layer: ov.Node, total: ov.Node, weights: np.ndarray, bias: np.ndarray, source: _Channels, target: _Channels | None
) -> None:
    """Makes it read steps of `source`, and write steps of `target` if there is one."""
    is_depthwise, within = weights.ndim == 5, tuple(range(1, weights.ndim))
    along = (-1, 1, 1, 1, 1) if is_depthwise else (1, -1, 1, 1)
    mean_output = (weights * source.mean.reshape(along)).sum(within) + bias
    per_step = weights * source.step.reshape(along)
    mean_steps = ((source.mean - source.low) / source.step).reshape(along)
    if not is_depthwise:
        per_step, mean_steps = per_step[:, source.kept], mean_steps[:, source.kept]
    unit = np.abs(per_step).max(within, keepdims=True) / 127 + 1e-12
    whole = np.round(per_step / unit)
    # The bias takes up what rounding, and the channels left out, would add on average.
    bias = mean_output - (whole * unit * mean_steps).sum(within)
    if target:
        unit = unit / target.step.reshape(unit.shape)
        whole, unit, bias = whole[target.kept], unit[target.kept], (bias / target.step)[target.kept]
    layer.input(1).replace_source_output(_weights(whole, unit).output(0))
    total.input(1).replace_source_output(_constant(bias).output(0))


def _convolutions(model: ov.Model) -> list[ov.Node]:
    return [node for node in model.get_ordered_ops() if node.get_type_name() in ("Convolution", "GroupConvolution")]


def _weights(whole: np.ndarray, unit: np.ndarray) -> ov.Node:
    return op.multiply(op.convert(op.constant(whole.astype(np.int8)), "f32"), op.constant(unit.astype(np.float32)))


def _constant(per_channel: Any) -> ov.Node:
    return op.constant(np.asarray(per_channel, np.float32).reshape(1, -1, 1, 1))
