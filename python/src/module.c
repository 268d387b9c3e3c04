/* The module ferry._native: arguments, checks and exceptions. */
#include "array.h"
#include "site.h"

#include <stdio.h>

static PyObject *error_class, *handle_names[2];

static PyObject *result_of(ferry_status status)
{
    if (status == FERRY_OK)
        Py_RETURN_NONE;
    const char *text = ferry_error_message();
    PyObject *message = PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace");
    PyObject *error = message ? PyObject_CallFunctionObjArgs(error_class, message, NULL) : NULL;
    PyObject *name = error ? PyUnicode_FromString(ferry_status_name(status)) : NULL;
    if (name && PyObject_SetAttrString(error, "status", name) == 0)
        PyErr_SetObject(error_class, error);
    Py_XDECREF(name);
    Py_XDECREF(error);
    Py_XDECREF(message);
    return NULL;
}

/* A stream's handle: by the CUDA stream protocol, or as PyTorch or CuPy name it. */
static PyObject *handle_of(PyObject *stream)
{
    if (PyLong_Check(stream))
        return Py_NewRef(stream);
    for (int i = 0; i < 2; i++)
        if (PyObject_HasAttr(stream, handle_names[i]))
            return PyObject_GetAttr(stream, handle_names[i]);
    if (!PyObject_HasAttrString(stream, "__cuda_stream__"))
        return PyErr_Format(PyExc_TypeError, "expected a CUDA stream or its handle, not this %R",
                            Py_TYPE(stream));
    PyObject *pair = PyObject_CallMethod(stream, "__cuda_stream__", NULL);
    PyObject *handle = pair ? PySequence_GetItem(pair, 1) : NULL;
    Py_XDECREF(pair);
    return handle;
}

static bool parse_stream(PyObject *object, uintptr_t *stream)
{
    *stream = UNKNOWN_STREAM;
    if (object == Py_None)
        return true;
    PyObject *handle = handle_of(object);
    size_t number = handle ? PyLong_AsSize_t(handle) : 0;
    Py_XDECREF(handle);
    *stream = number ? number : LEGACY_STREAM;
    return !PyErr_Occurred();
}

struct text {
    char chars[22 * MAX_AXES + 4];
};

static struct text type_text(DLDataType type)
{
    static const char *const names[] = {"int", "uint", "float", "handle", "bfloat", "complex"};
    struct text text;
    int length;
    if (type.code < sizeof names / sizeof *names)
        length = sprintf(text.chars, "%s%d", names[type.code], type.bits);
    else if (type.code == kDLBool)
        length = sprintf(text.chars, "bool");
    else
        length = sprintf(text.chars, "DLPack type %d of %d bits", type.code, type.bits);
    if (type.lanes != 1)
        sprintf(text.chars + length, "x%d", type.lanes);
    return text;
}

static struct text shape_text(const struct layout *layout)
{
    struct text text;
    int length = sprintf(text.chars, "(");
    for (int i = 0; i < layout->axes; i++)
        length += sprintf(text.chars + length, i ? ", %zu" : "%zu", layout->shape[i]);
    sprintf(text.chars + length, layout->axes == 1 ? ",)" : ")");
    return text;
}

static bool check_pair(const struct array *gpu, const struct array *host, bool upwards)
{
    const struct layout *a = &gpu->layout, *b = &host->layout;
    if (memcmp(&gpu->type, &host->type, sizeof gpu->type) != 0)
        PyErr_Format(PyExc_TypeError, "the GPU array holds %s, but the host array holds %s",
                     type_text(gpu->type).chars, type_text(host->type).chars);
    else if (a->axes != b->axes || memcmp(a->shape, b->shape, a->axes * sizeof *a->shape) != 0)
        PyErr_Format(PyExc_ValueError, "the GPU array has shape %s, but the host array has %s",
                     shape_text(a).chars, shape_text(b).chars);
    else if ((upwards ? gpu : host)->read_only)
        PyErr_Format(PyExc_ValueError, "the %s array is read-only", upwards ? "GPU" : "host");
    else
        return true;
    return false;
}

static PyObject *run(const struct array *gpu, const struct array *host, uintptr_t stream,
                     bool upwards)
{
    struct copy copy = {
        .site = calling_site(),
        .upwards = upwards,
        .gpu = &gpu->layout,
        .host = &host->layout,
        .ordinal = gpu->device.device_id,
        /* CUDA orders the legacy stream with each thread's default one, in both directions. */
        .stream = stream > PER_THREAD_STREAM ? (struct CUstream_st *)stream : NULL,
        /* Later work on the array could be on any stream. */
        .wait = upwards && stream == UNKNOWN_STREAM,
    };
    PyThreadState *thread = PyEval_SaveThread();
    ferry_status status = copy_run(&copy);
    PyEval_RestoreThread(thread);
    return result_of(status);
}

static PyObject *transfer(PyObject *args, PyObject *keywords, bool upwards)
{
    static char *names[] = {"", "", "stream", NULL};
    PyObject *to, *from, *given_stream = Py_None, *result = NULL;
    uintptr_t stream;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, upwards ? "OO|$O:upload" : "OO|$O:download",
                                     names, &to, &from, &given_stream) ||
        !parse_stream(given_stream, &stream))
        return NULL;

    struct array gpu, host;
    if (array_borrow_gpu(&gpu, upwards ? to : from, &stream)) {
        if (array_borrow_host(&host, upwards ? from : to) && check_pair(&gpu, &host, upwards))
            result = run(&gpu, &host, stream, upwards);
        array_return(&host);
    }
    array_return(&gpu);
    return result;
}

static PyObject *upload(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    return transfer(args, keywords, true);
}

static PyObject *download(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    return transfer(args, keywords, false);
}

static PyObject *set_limits(PyObject *Py_UNUSED(module), PyObject *args, PyObject *keywords)
{
    static char *names[] = {"threads", "ring_bytes", NULL};
    int threads = 0;
    Py_ssize_t ring_bytes = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|$in:set_limits", names, &threads,
                                     &ring_bytes))
        return NULL;
    if (threads < 0 || ring_bytes < 0)
        return PyErr_Format(PyExc_ValueError, "a limit cannot be negative");
    ferry_limits limits = {sizeof limits, (unsigned)threads, (size_t)ring_bytes};
    return result_of(ferry_set_limits_at(calling_site(), &limits));
}

static PyObject *trim(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(nothing))
{
    ferry_site site = calling_site();
    PyThreadState *thread = PyEval_SaveThread();
    ferry_status status = copy_trim(site);
    PyEval_RestoreThread(thread);
    return result_of(status);
}

#define WITH_KEYWORDS(function)                                                                    \
    (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS

static PyMethodDef functions[] = {
    {"upload", WITH_KEYWORDS(upload),
     "upload(gpu, host, /, *, stream=None)\n--\n\n"
     "Copy a host array into a GPU array of the same shape and type.\n\n"
     "The copy is ordered on `stream`, by default the current stream of the GPU array's\n"
     "library. The host array may be changed as soon as this returns."},
    {"download", WITH_KEYWORDS(download),
     "download(host, gpu, /, *, stream=None)\n--\n\n"
     "Copy a GPU array into a host array of the same shape and type, and wait for it.\n\n"
     "The copy is ordered on `stream`, by default the current stream of the GPU array's\n"
     "library."},
    {"set_limits", WITH_KEYWORDS(set_limits),
     "set_limits(*, threads=0, ring_bytes=0)\n--\n\n"
     "Bound the threads that share a copy, and the pinned memory. Zero is the default."},
    {"trim", trim, METH_NOARGS, "trim()\n--\n\nGive back the pinned memory that no copy is using."},
    {NULL, NULL, 0, NULL},
};

PyMODINIT_FUNC PyInit__native(void);
PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "ferry._native", .m_size = -1,
                                     .m_methods = functions};
    if (!array_set_up() || !site_set_up() ||
        !(handle_names[0] = PyUnicode_InternFromString("cuda_stream")) ||
        !(handle_names[1] = PyUnicode_InternFromString("ptr")))
        return NULL;
    error_class = PyErr_NewExceptionWithDoc(
        "ferry.Error", "A failure of the library or the driver; `status` names its kind.",
        PyExc_RuntimeError, NULL);
    PyObject *module = error_class ? PyModule_Create(&definition) : NULL;
    if (module && (PyModule_AddObjectRef(module, "Error", error_class) != 0 ||
                   PyModule_AddStringConstant(module, "__version__", ferry_version()) != 0))
        Py_CLEAR(module);
    return module;
}
