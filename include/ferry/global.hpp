/* Launches of a __global__ function by its symbol. ferry.hpp includes this under nvcc. */
#ifndef FERRY_GLOBAL_HPP
#define FERRY_GLOBAL_HPP

#include <ferry/ferry.hpp>

#include <cuda_runtime_api.h>

namespace ferry
{

namespace detail
{
/* Asking takes as long as a launch, so each thread remembers. The device is part of the question
 * since none outlasts a reset, and this is static so that a plug-in's answers go when it does. */
static inline cudaKernel_t find(ferry_device on, const void *symbol, site where)
{
    static thread_local struct {
        const void *symbol;
        uint64_t device;
        cudaKernel_t found;
    } answers[31];
    auto &answer = answers[(reinterpret_cast<uintptr_t>(symbol) + on.id) % std::size(answers)];
    if (answer.found && answer.symbol == symbol && answer.device == on.id)
        return answer.found;

    /* On a thread with no context, the runtime would make GPU 0's current. */
    native_section<> in_context(queue_here(ferry_default_queue(on), where));
    cudaKernel_t found = nullptr;
    cudaError_t result = cudaGetKernel(&found, symbol);
    if (result != cudaSuccess)
        check(ferry_fail_at(where, FERRY_DRIVER_ERROR, "no __global__ function to launch: %s",
                            cudaGetErrorString(result)));
    answer = {symbol, on.id, found};
    return found;
}
} // namespace detail

/* A __global__ function on a device. Keep one to launch it often. */
template <class... Params>
class kernel : public owner<ferry_kernel, ferry_kernel_destroy_at>
{
public:
    kernel() = default;
    kernel(ferry_device on, void (*symbol)(Params...), site where = {}) : owner(where)
    {
        cudaKernel_t found = detail::find(on, reinterpret_cast<const void *>(symbol), where);
        check(ferry_cuda_wrap_kernel_at(where, on, found, &handle_));
    }
};

namespace detail
{
template <class To, class From, class = void>
constexpr bool lossless = false;
template <class To, class From>
constexpr bool lossless<To, From, std::void_t<decltype(To{std::declval<const From &>()})>> =
    std::is_convertible_v<const From &, To>;

template <class Param, class T>
ferry_arg pass(const access<T> &given)
{
    using Pointee = std::remove_pointer_t<Param>;
    static_assert(std::is_pointer_v<Param> &&
                      (std::is_void_v<Pointee> || std::is_same_v<const Pointee, const T>),
                  "the kernel's parameter is not a pointer to this memory's element type");
    static_assert(std::is_const_v<Pointee> == std::is_const_v<T>,
                  "a pointer to const takes ferry::in, and any other ferry::out, inout or scratch");
    return given;
}

template <class Param>
ferry_arg pass(const ferry_arg &given)
{
    static_assert(std::is_same_v<Param, cudaTextureObject_t>,
                  "only a texture is passed as a C argument, with ferry_sampled");
    return given;
}

template <class Param, class T>
Param pass(const T &given)
{
    static_assert(!std::is_pointer_v<Param> || std::is_null_pointer_v<T>,
                  "a pointer parameter takes ferry::in, out, inout or scratch");
    static_assert(lossless<Param, T>, "the value does not convert to the parameter without loss");
    return given;
}
} // namespace detail

/* Launches with the arguments checked against the function's parameters at compile time. */
template <class... Params, class... Args>
void launch(queue_here on, const kernel<Params...> &loaded, ferry_shape shape, const Args &...args)
{
    static_assert(sizeof...(Args) == sizeof...(Params),
                  "the kernel takes another number of arguments");
    if constexpr (sizeof...(Args) == sizeof...(Params))
        launch(on, loaded.get(), shape, detail::pass<Params>(args)...);
}

/* The same, and looks the function up first. */
template <class... Params, class... Args>
void launch(queue_here on, void (*symbol)(Params...), ferry_shape shape, const Args &...args)
{
    launch(on, kernel<Params...>(ferry_queue_device(on.queue), symbol, on.where), shape, args...);
}

} // namespace ferry

#endif
