#include "array.h"

#include <string.h>

#define EXCHANGE_CAPSULE "dlpack_exchange_api"

static PyObject *dlpack_name, *dlpack_device_name, *interface_name, *stream_name, *version_name;
static PyObject *with_version, *no_arguments;
static PyObject *exchanges; /* from a type to its table of C functions, or to None */

bool array_set_up(void)
{
    return (dlpack_name = PyUnicode_InternFromString("__dlpack__")) &&
           (dlpack_device_name = PyUnicode_InternFromString("__dlpack_device__")) &&
           (interface_name = PyUnicode_InternFromString("__cuda_array_interface__")) &&
           (stream_name = PyUnicode_InternFromString("stream")) &&
           (version_name = PyUnicode_InternFromString("max_version")) &&
           (with_version = Py_BuildValue("{O(ii)}", version_name, DLPACK_MAJOR_VERSION,
                                         DLPACK_MINOR_VERSION)) &&
           (no_arguments = PyTuple_New(0)) && (exchanges = PyDict_New());
}

static void begin(struct array *array)
{
    array->view.obj = NULL;
    array->capsule = NULL;
    array->tensor = NULL;
    array->read_only = false;
}

void array_return(struct array *array)
{
    /* A deleter may run Python code, which an exception in flight would derail. */
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyBuffer_Release(&array->view);
    Py_XDECREF(array->capsule); /* it was never marked as used, so it deletes its tensor */
    if (array->tensor && array->tensor->deleter)
        array->tensor->deleter(array->tensor);
    begin(array);
    PyErr_Restore(type, value, traceback);
}

static bool refuse(PyObject *object, const char *expected)
{
    PyErr_Clear();
    PyErr_Format(PyExc_TypeError, "expected %s, not this %R", expected, Py_TYPE(object));
    return false;
}

/* Shapes and strides come as Py_ssize_t or as int64_t, which are the same here. */
static bool set_axes(struct layout *layout, int axes, const int64_t *shape, const int64_t *strides,
                     size_t stride_bytes)
{
    if (axes < 0 || axes > MAX_AXES) {
        PyErr_Format(PyExc_ValueError, "an array has %d axes, and the most is %d", axes, MAX_AXES);
        return false;
    }
    size_t packed = layout->item_bytes;
    layout->axes = axes;
    for (int i = axes - 1; i >= 0; i--) {
        layout->shape[i] = (size_t)shape[i];
        layout->strides[i] = (ptrdiff_t)(strides ? (size_t)strides[i] * stride_bytes : packed);
        packed *= layout->shape[i];
    }
    return true;
}

/* The DLPack code of a format of the struct module, or -1. */
static int code_of_format(const char *format)
{
    if (format[0] && strchr(PY_LITTLE_ENDIAN ? "@=<" : "@=>!", format[0]))
        format++;
    if (format[0] == 'Z' && format[1] && strchr("efd", format[1]) && !format[2])
        return kDLComplex;
    if (!format[0] || format[1])
        return -1;
    return strchr("bhilqn", *format)    ? kDLInt
           : strchr("BHILQNc", *format) ? kDLUInt
           : strchr("efd", *format)     ? kDLFloat
           : strchr("FD", *format)      ? kDLComplex
           : *format == '?'             ? kDLBool
                                        : -1;
}

static bool read_view(struct array *array)
{
    const Py_buffer *view = &array->view;
    const char *format = view->format ? view->format : "B";
    int code = code_of_format(format);
    if (code < 0) {
        PyErr_Format(PyExc_TypeError,
                     "the host array's format '%s' is not a number in this machine's byte order",
                     format);
        return false;
    }
    array->type = (DLDataType){(uint8_t)code, (uint8_t)(view->itemsize * 8), 1};
    array->read_only = view->readonly;
    array->layout.data = view->buf;
    array->layout.item_bytes = (size_t)view->itemsize;
    return set_axes(&array->layout, view->ndim, view->shape, view->strides, 1);
}

static bool read_tensor(struct array *array, const DLTensor *tensor)
{
    size_t bits = (size_t)tensor->dtype.bits * tensor->dtype.lanes;
    if (bits == 0 || bits % 8 != 0) {
        PyErr_Format(PyExc_TypeError, "elements of %zu bits are not whole bytes", bits);
        return false;
    }
    array->type = tensor->dtype;
    array->device = tensor->device;
    array->layout.data = (char *)((uintptr_t)tensor->data + tensor->byte_offset);
    array->layout.item_bytes = bits / 8;
    return set_axes(&array->layout, tensor->ndim, tensor->shape, tensor->strides, bits / 8);
}

static bool read_versioned(struct array *array, const DLManagedTensorVersioned *tensor)
{
    if (tensor->version.major != DLPACK_MAJOR_VERSION) {
        PyErr_Format(PyExc_BufferError, "the array is of DLPack %u, not 1", tensor->version.major);
        return false;
    }
    /* What is written to a copy would be lost. */
    array->read_only =
        tensor->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED);
    return read_tensor(array, &tensor->dl_tensor);
}

/* Calls __dlpack__, and again without a version for a producer that predates them. */
static PyObject *ask_for_capsule(PyObject *object, uintptr_t stream)
{
    PyObject *method = PyObject_GetAttr(object, dlpack_name), *capsule = NULL;
    PyObject *number = stream ? PyLong_FromSize_t(stream) : Py_NewRef(Py_None);
    PyObject *keywords = method && number ? PyDict_Copy(with_version) : NULL;
    if (keywords && PyDict_SetItem(keywords, stream_name, number) == 0)
        capsule = PyObject_Call(method, no_arguments, keywords);
    if (keywords && !capsule && PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        if (PyDict_DelItem(keywords, version_name) == 0)
            capsule = PyObject_Call(method, no_arguments, keywords);
    }
    Py_XDECREF(keywords);
    Py_XDECREF(number);
    Py_XDECREF(method);
    return capsule;
}

static bool borrow_capsule(struct array *array, PyObject *object, uintptr_t stream)
{
    array->capsule = ask_for_capsule(object, stream);
    if (!array->capsule)
        return false;
    if (PyCapsule_IsValid(array->capsule, "dltensor_versioned"))
        return read_versioned(array, PyCapsule_GetPointer(array->capsule, "dltensor_versioned"));
    const DLManagedTensor *unversioned = PyCapsule_GetPointer(array->capsule, "dltensor");
    return unversioned && read_tensor(array, &unversioned->dl_tensor);
}

/* The C functions by which a library such as PyTorch lends arrays without running Python code. */
static const DLPackExchangeAPI *exchange_of(PyObject *object)
{
    PyObject *type = (PyObject *)Py_TYPE(object), *capsule = PyDict_GetItem(exchanges, type);
    if (!capsule) {
        PyObject *found = PyObject_GetAttrString(type, "__dlpack_c_exchange_api__");
        PyErr_Clear();
        capsule = found ? found : Py_None;
        if (PyDict_SetItem(exchanges, type, capsule) != 0)
            capsule = Py_None;
        PyErr_Clear();
        Py_XDECREF(found);
    }
    if (!PyCapsule_IsValid(capsule, EXCHANGE_CAPSULE))
        return NULL;
    const DLPackExchangeAPI *exchange = PyCapsule_GetPointer(capsule, EXCHANGE_CAPSULE);
    return exchange->header.version.major == DLPACK_MAJOR_VERSION ? exchange : NULL;
}

static bool borrow_exchanged(struct array *array, const DLPackExchangeAPI *exchange,
                             PyObject *object)
{
    return exchange->managed_tensor_from_py_object_no_sync(object, &array->tensor) == 0 &&
           read_versioned(array, array->tensor);
}

/* PyTorch conjugates lazily, and only its __dlpack__ refuses an array whose memory is not
 * yet so. */
static bool needs_capsule(const struct array *array)
{
    return array->type.code == kDLComplex;
}

bool array_borrow_host(struct array *array, PyObject *object)
{
    static const char expected[] = "an array in host memory";
    begin(array);
    if (PyObject_CheckBuffer(object)) {
        if (PyObject_GetBuffer(object, &array->view, PyBUF_RECORDS_RO) == 0)
            return read_view(array);
        array->view.obj = NULL;
        PyErr_Clear();
    }
    const DLPackExchangeAPI *exchange = exchange_of(object);
    if (!exchange && !PyObject_HasAttr(object, dlpack_name))
        return refuse(object, expected);
    if (exchange && !borrow_exchanged(array, exchange, object))
        return false;
    if ((!exchange || needs_capsule(array)) && !borrow_capsule(array, object, UNKNOWN_STREAM))
        return false;
    return array->device.device_type == kDLCPU || array->device.device_type == kDLCUDAHost ||
           refuse(object, expected);
}

static bool is_gpu(int device_type)
{
    return device_type == kDLCUDA || device_type == kDLCUDAManaged;
}

/* For a better message: a host array's __dlpack__ complains of the stream. Keeps the exception. */
static bool says_it_is_on_gpu(PyObject *object)
{
    int type = 0, ordinal;
    PyObject *kind, *value, *traceback;
    PyErr_Fetch(&kind, &value, &traceback);
    PyObject *device = PyObject_CallMethodObjArgs(object, dlpack_device_name, NULL);
    if (device)
        PyArg_ParseTuple(device, "ii", &type, &ordinal);
    Py_XDECREF(device);
    PyErr_Restore(kind, value, traceback);
    return is_gpu(type);
}

/* The stream that CuPy and others publish through the CUDA array interface, if any. */
static uintptr_t published_stream(PyObject *object)
{
    PyObject *interface = PyObject_GetAttr(object, interface_name);
    PyObject *number = interface ? PyObject_GetItem(interface, stream_name) : NULL;
    void *stream = number && PyLong_Check(number) ? PyLong_AsVoidPtr(number) : NULL;
    PyErr_Clear();
    Py_XDECREF(number);
    Py_XDECREF(interface);
    return (uintptr_t)stream;
}

bool array_borrow_gpu(struct array *array, PyObject *object, uintptr_t *stream)
{
    static const char expected[] = "an array on a CUDA GPU, with __dlpack__";
    begin(array);
    const DLPackExchangeAPI *exchange = exchange_of(object);
    if (exchange) {
        void *handle = NULL;
        if (!borrow_exchanged(array, exchange, object))
            return false;
        if (!is_gpu(array->device.device_type))
            return refuse(object, expected);
        if (exchange->current_work_stream(kDLCUDA, array->device.device_id, &handle) != 0)
            return false;
        uintptr_t current = handle ? (uintptr_t)handle : LEGACY_STREAM;
        if (*stream == UNKNOWN_STREAM)
            *stream = current;
        if (*stream == current && !needs_capsule(array))
            return true;
    } else if (*stream == UNKNOWN_STREAM) {
        *stream = published_stream(object);
    }
    if (borrow_capsule(array, object, *stream ? *stream : LEGACY_STREAM))
        return is_gpu(array->device.device_type) || refuse(object, expected);
    return says_it_is_on_gpu(object) ? false : refuse(object, expected);
}
