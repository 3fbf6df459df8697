"""From LLVM IR to machine code in this process."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import llvmlite.binding as llvm

from opsmith.codegen.targets import Target, host
from opsmith.runtime import disk_cache

# Held for all work in LLVM, and across fork, so that no child inherits LLVM's own lock taken.
lock = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release
    )


class Effort(NamedTuple):
    """Kernels come simplified and vectorised, so only native functions need `tidy`'s passes."""

    tidy: bool = False
    level: int = 2  # of the code generator


FOR_KERNELS = Effort()


@contextmanager
def in_llvm() -> Iterator[None]:
    """Take the lock, and put Ctrl-C off: llvmlite, interrupted, can crash or keep its own lock."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        with lock:
            yield
        return
    interrupts: list[Any] = []
    signal.signal(signal.SIGINT, lambda *interrupt: interrupts.append(interrupt))
    try:
        with lock:
            yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if interrupts:
        handler(*interrupts[0])


def _machine(target: Target, level: int = 0) -> Any:
    if target.triple == host().triple:  # which spares a first call 2 ms
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
    else:
        llvm.initialize_all_targets()
        llvm.initialize_all_asmprinters()
    backend = llvm.Target.from_triple(target.triple)
    return backend.create_target_machine(cpu=target.cpu, opt=level, jit=True)


@contextmanager
def _parsed(ir: str, target: Target, effort: Effort) -> Iterator[tuple[Any, Any]]:
    """(module, machine), in a context of their own, since the global one only ever grows."""
    with (
        in_llvm(),
        llvm.create_context() as context,
        llvm.parse_assembly(ir, context) as module,
        _machine(target, effort.level) as machine,
    ):
        module.verify()
        if effort.tidy:
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()
            passes.add_simplify_cfg_pass()
            passes.add_instruction_combine_pass()
            passes.run(module, llvm.create_pass_builder(machine, llvm.PipelineTuningOptions(1)))
        yield module, machine


def object_code(ir: str, target: Target, effort: Effort) -> bytes:
    with _parsed(ir, target, effort) as (module, machine):
        return bytes(machine.emit_object(module))


def assembly(ir: str, target: Target) -> str:
    with _parsed(ir, target, FOR_KERNELS) as (module, machine):
        return str(machine.emit_assembly(module))


class Code:
    """Machine code from the disk cache, or from `emit`. It is unloaded after this object."""

    _discarded: ClassVar[list[Any]] = []

    def __init__(
        self, description: str, emit: Callable[[Target], str], effort: Effort = FOR_KERNELS
    ) -> None:
        target = host()
        key = disk_cache.key_for(f"{target.triple} {target.cpu} {target.tuning}\n{description}")
        code = disk_cache.read(key)
        if code is None:
            code = object_code(emit(target), target, effort)
            disk_cache.write(key, code)
        with in_llvm():
            self._discarded.clear()
            # An engine each, because a shared one never gives memory back.
            with llvm.parse_assembly("") as empty:
                self._engine = llvm.create_mcjit_compiler(empty, _machine(target))
                self._engine.remove_module(empty)  # or it would be compiled, in a millisecond
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
            self._engine.finalize_object()

    def address(self, name: str) -> int:
        with in_llvm():
            address: int = self._engine.get_global_value_address(name)
        assert address, name
        return address

    def __del__(self) -> None:
        # The collector may run in any thread, where waiting for the lock could deadlock.
        self._discarded.append(vars(self).pop("_engine", None))
