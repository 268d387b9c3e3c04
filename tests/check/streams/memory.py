"""Contexts, lifetimes, copies, bytes and elements, and pointers."""

from recordings import (
    BYTES,
    CRASH,
    LEGACY,
    PAGEABLE,
    UPDATE,
    N,
)

from streams import CONSUME, PRODUCE, SAMPLE, SCALE, trips


@trips("no-context")
def thread_without_a_context(p, fixed):
    memory = p.allocate()  # RELATED
    p.thread, p.context = 2, p.context if fixed else 0
    p.fill(memory)
    if not fixed:
        p.fail(201)  # CAUSE


@trips("no-context")
def failure_without_a_context_is_no_probe(p, fixed):
    context, p.context = p.context, 0
    p.fail(201, "cuMemAlloc")  # CAUSE
    if fixed:
        p.context = context
        p.allocate()
    p.status = int(not fixed)


@trips("wrong-context", says="a function of another context")
def function_of_another_context(p, fixed):
    module = p.create("module")  # RELATED
    function = p.kernel("store", context=p.context, source=module)
    p.context = p.context if fixed else p.new_context()
    p.launch(function)  # CAUSE
    if not fixed:
        p.fail(400)


@trips("wrong-context", says="an event of another context than its stream's")
def event_of_another_device(p, fixed):
    event = p.create("event")  # RELATED
    p.context = p.new_context(device=1)
    (p.wait(p.stream(), p.record(LEGACY)) if fixed else p.record(p.stream(), event))  # CAUSE
    if not fixed:
        p.fail(400)


@trips("wrong-context", says="memory of device 0")
def pointer_of_another_device(p, fixed):
    first, memory = p.context, p.allocate()  # RELATED
    p.context = p.new_context(device=1)
    if fixed:
        p.event("peer_access", handle=first)
    p.launch(PRODUCE, memory)  # CAUSE


@trips("wrong-context", says="a texture of another context")
def texture_of_another_context(p, fixed):
    sample = p.kernel(SAMPLE)
    p.create("texture", handle=1)  # RELATED
    p.context = p.new_context()
    if fixed:  # then the parameter is a mere number
        p.launch(sample, 1234)
    p.launch(sample, 1)  # CAUSE


@trips("use-after-free")
def pointer_just_past_a_live_allocation(p, fixed):
    live = p.allocate()
    freed = p.allocate(address=live + BYTES)
    p.free(freed)  # RELATED
    p.launch("sum(float*, float*)" if fixed else CONSUME, live, freed)  # CAUSE


@trips("use-after-free")
def stale_word_in_a_struct(p, fixed):
    memory = p.allocate()
    p.free(memory)  # RELATED
    p.launch("run(Slots)", {"size": 4000 if fixed else 16, "value": memory})  # CAUSE
    p.launch("run(Slots)", {"size": 4000 if fixed else 16, "value": memory})


@trips("use-after-free")
def free_that_was_refused_frees_nothing(p, fixed):
    memory = p.allocate()
    p.free(memory)  # RELATED
    if fixed:
        p.fail(801)
    p.copy(PAGEABLE, memory)  # CAUSE


@trips("use-after-destroy", says="a stream")
def stream_ends_with_its_context(p, fixed):
    stream = p.stream()
    p.event("destroy", object="context", handle=p.context)  # RELATED
    p.create("context", handle=p.context)
    p.fill(p.allocate(), stream=LEGACY if fixed else stream)  # CAUSE


@trips("double-free")
def free_twice(p, fixed):
    memory = p.allocate()
    p.free(memory)  # RELATED
    if fixed:
        p.allocate(address=memory)
    p.free(memory)  # CAUSE


@trips("invalid-free", says="64 bytes into")
def free_inside_an_allocation(p, fixed):
    memory = p.allocate()  # RELATED
    p.free(memory + 64, "registered" if fixed else "device")  # CAUSE
    if not fixed:
        p.fail(1)


@trips("invalid-free", says="CUDA did not allocate")
def free_of_pageable_memory(p, fixed):
    p.free(PAGEABLE, "registered" if fixed else "device")  # CAUSE
    p.fail(1)


@trips("stale-graph-address", says="now belongs to another allocation")
def graph_address_is_reused(p, fixed):
    kind, stream = "mapping" if fixed else "device", p.stream()
    memory = p.allocate(memory=kind)
    p.event("begin_capture", stream=stream)
    p.fill(memory, stream=stream)
    graph = p.end_capture(stream)
    p.free(memory, kind)  # RELATED
    p.allocate(memory=kind, address=memory)
    p.event("launch_graph", handle=graph, stream=stream)  # CAUSE


@trips("stale-graph-address")
def node_is_changed_without_naming_its_graph(p, fixed):
    memory, graph = p.allocate(), p.create("graph")
    p.fill(memory, graph=graph, node=7)
    if fixed:
        p.fill(p.allocate(), node=7, flags=UPDATE)
    p.event("forget_node", node=8, flags=UPDATE)
    p.free(memory)  # RELATED
    p.event("launch_graph", handle=graph, stream=LEGACY)  # CAUSE


@trips("stale-graph-address")
def one_node_is_missed_among_many_updates(p, fixed):
    old, new, graph = p.allocate(), p.allocate(), p.create("graph")
    p.event("forget_node", graph=graph, node=50, flags=UPDATE)  # destroyed, and then made anew
    for node in range(1, 100):
        p.fill(old, graph=graph, node=node)
    for node in [*range(1, 100)] * 3:
        if fixed or node != 33:
            p.fill(new, graph=graph, node=node, flags=UPDATE)
    p.free(old)  # RELATED
    p.event("launch_graph", handle=graph, stream=LEGACY)  # CAUSE


@trips("copy-out-of-range", says="exactly 4 times too many")
def size_multiplied_twice(p, fixed):
    memory = p.allocate()  # RELATED
    p.copy(memory, PAGEABLE, BYTES if fixed else 4 * BYTES)  # CAUSE


@trips("copy-out-of-range", says="was an offset in bytes")
def offset_lands_outside(p, fixed):
    memory = p.allocate(2 * BYTES)  # RELATED
    p.copy(memory + (BYTES if fixed else 4 * BYTES), PAGEABLE, from_actual="pageable")  # CAUSE
    if not fixed:
        p.fail(1)


@trips("copy-out-of-range")
def copy_spans_two_mappings(p, fixed):
    first = p.allocate(memory="mapping")  # RELATED
    p.allocate(memory="mapping" if fixed else "device", address=first + BYTES)
    p.fill(first, 2 * BYTES)  # CAUSE


@trips("copy-direction", says="reversed")
def download_called_an_upload(p, fixed):
    memory = p.allocate()  # RELATED
    to, source = ("pageable", "device") if fixed else ("device", "pageable")
    p.copy(PAGEABLE, memory, to_memory=to, from_memory=source, to_actual="pageable")  # CAUSE


@trips("copy-direction", says="ordinary host memory")
def fill_of_ordinary_memory(p, fixed):
    memory = p.allocate(memory="pinned") if fixed else PAGEABLE
    p.fill(memory, to_memory="device", to_actual="pageable")  # CAUSE
    if not fixed:
        p.fail(1)


@trips("copy-shape", says="swapped")
def pitches_swapped(p, fixed):
    image = p.allocate(512 * 8, to_pitch=512, width=480)  # RELATED
    to, source = (512, 480) if fixed else (480, 512)
    p.copy(image, PAGEABLE, 480, height=8, to_pitch=to, from_pitch=source)  # CAUSE


@trips("copy-shape", says="packed rows")
def pitched_memory_copied_as_packed(p, fixed):
    image = p.allocate(512 * 8, to_pitch=512, width=480)  # RELATED
    p.copy(PAGEABLE, image, (512 if fixed else 480) * 8)  # CAUSE


@trips("copy-overlap")
def shift_in_place(p, fixed):
    memory = p.allocate(2 * BYTES)  # RELATED
    p.copy(memory, memory)
    p.copy(memory, memory + (BYTES if fixed else BYTES - 1))  # CAUSE


@trips("short-upload", says="exactly 1/4")
def upload_of_a_slice_in_elements(p, fixed):
    memory = p.allocate(4 * BYTES)
    p.copy(memory + BYTES, PAGEABLE, BYTES if fixed else N)  # CAUSE
    p.launch(PRODUCE, memory + BYTES)  # RELATED


@trips("short-upload")
def upload_for_a_kernel_without_types(p, fixed):
    memory = p.allocate()
    p.copy(memory, PAGEABLE, N, from_size=BYTES, from_origin=p.site("malloc"))  # CAUSE
    p.launch("kernel", memory)  # RELATED
    if fixed:
        p.copy(memory + N, PAGEABLE + N, N)


@trips("short-upload")
def fill_in_elements_then_all_is_read(p, fixed):
    bins = p.allocate(400)
    p.fill(bins, 100)  # CAUSE
    p.launch(SCALE, bins, 25 if fixed else 7)
    p.copy(PAGEABLE, bins, 400)  # RELATED


@trips("short-upload", says="of each row")
def row_width_in_elements(p, fixed):
    image = p.allocate(512 * 8, to_pitch=512, width=400)  # RELATED
    p.fill(image, 100, height=8, to_pitch=512)  # CAUSE
    if fixed:
        p.fill(image + 100, 100, height=8, to_pitch=512)


@trips("short-upload", says="a pointer")
def upload_of_the_size_of_a_pointer(p, fixed):
    memory = p.allocate()
    block = {"from_size": 8 if fixed else BYTES, "from_origin": p.site("malloc")}
    p.copy(memory, PAGEABLE, 8, **block)  # CAUSE
    p.launch(PRODUCE, memory)  # RELATED


@trips("short-download")
def download_in_elements(p, fixed):
    memory = p.allocate()
    p.launch(SCALE, memory, N, threads=64)  # RELATED
    p.copy(PAGEABLE, memory, N, to_size=N if fixed else BYTES, to_origin=p.site("malloc"))  # CAUSE


@trips("short-allocation")
def allocation_in_elements(p, fixed):
    sums = p.allocate(N)  # CAUSE
    p.launch("sum(float const*, float*, int)", p.allocate() if fixed else sums, sums, N)  # RELATED


@trips("host-pointer")
def host_pointer_faults(p, fixed):
    origin = p.site("malloc")  # RELATED
    p.launch(PRODUCE, p.allocate())
    p.launch(PRODUCE, {"value": PAGEABLE, "memory": "pageable", "block.origin": origin})  # CAUSE
    p.synchronize() if fixed else p.fail(700, "cudaDeviceSynchronize")


@trips("host-pointer", says="data that holds")
def shallow_copy_faults(p, fixed):
    memory = p.allocate(16)
    p.copy(memory, PAGEABLE, 16, arguments=[{"memory": "pageable"}])  # RELATED
    p.launch("run(Matrix*)", memory)  # CAUSE
    p.synchronize() if fixed else p.fail(700, "cudaDeviceSynchronize")


@trips("device-pointer")
def cpu_crashes_on_device_memory(p, fixed):
    memory = p.allocate()  # RELATED
    p.event("host_access", address=0 if fixed else memory, flags=CRASH)  # CAUSE
