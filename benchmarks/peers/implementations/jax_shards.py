"""Splits paths over one host device per core, which is faster than XLA's threading within an operation."""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

from collections.abc import Callable
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from machine import get_core_count

PerShard: TypeAlias = Callable[[Any, jax.Array], jax.Array]
ShardMapper: TypeAlias = Callable[[PerShard, Any, jax.Array], jax.Array]

_AXIS = "shard"
_MIN_SHARD_PATH_COUNT = 32

jax.config.update("jax_platforms", "cpu")
jax.config.update("jax_num_cpu_devices", get_core_count())


def choose_shard_count(paths: int) -> int:
    """Returns the largest device count that divides `paths` and leaves each enough paths to vectorise."""
    max_shard_count = max(1, min(get_core_count(), paths // _MIN_SHARD_PATH_COUNT))
    return max(shards for shards in range(1, max_shard_count + 1) if paths % shards == 0)


def split_keys(seed: int | jax.Array, shards: int) -> jax.Array:
    return jax.random.split(jax.random.key(seed), shards)


def apply_shard_map(function: PerShard, shared: Any, shard_keys: jax.Array) -> jax.Array:
    """Stacks `function(shared, key)` over the keys, each on a separate device."""
    stacked: jax.Array = jax.shard_map(
        lambda shared, key: function(shared, key[0])[None],
        mesh=_make_mesh(len(shard_keys)),
        in_specs=(PartitionSpec(), PartitionSpec(_AXIS)),
        out_specs=PartitionSpec(_AXIS),
        check_vma=False,
    )(shared, shard_keys)
    return stacked


def apply_vmap(function: PerShard, shared: Any, shard_keys: jax.Array) -> jax.Array:
    """The same through the compiler's partitioner, for code that shard_map cannot differentiate."""
    shards = len(shard_keys)
    # With a copy each, the devices add up their gradients once, not at every step.
    copies = jax.tree.map(lambda array: jnp.broadcast_to(array, (shards, *array.shape)), shared)
    sharding = NamedSharding(_make_mesh(shards), PartitionSpec(_AXIS))
    return jax.vmap(function)(*jax.lax.with_sharding_constraint((copies, shard_keys), sharding))


def _make_mesh(shards: int) -> Mesh:
    return Mesh(jax.devices()[:shards], (_AXIS,))
