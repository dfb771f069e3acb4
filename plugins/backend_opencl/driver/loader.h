/* OpenCL's entry points. They are looked up when the target is first wanted, so that the plugin
 * loads, and costs nothing, on a machine that has no ICD loader. */
#ifndef OPENCL_DRIVER_LOADER_H
#define OPENCL_DRIVER_LOADER_H

#include <nncore/plugin.h>

#include <CL/cl.h>

#define OPENCL_FUNCTIONS(X)                                                                        \
    X(clBuildProgram)                                                                              \
    X(clCreateBuffer)                                                                              \
    X(clCreateCommandQueue)                                                                        \
    X(clCreateContext)                                                                             \
    X(clCreateImage)                                                                               \
    X(clCreateKernel)                                                                              \
    X(clCreateProgramWithBinary)                                                                   \
    X(clCreateProgramWithSource)                                                                   \
    X(clEnqueueBarrierWithWaitList)                                                                \
    X(clEnqueueFillBuffer)                                                                         \
    X(clEnqueueFillImage)                                                                          \
    X(clEnqueueMapBuffer)                                                                          \
    X(clEnqueueMarkerWithWaitList)                                                                 \
    X(clEnqueueNDRangeKernel)                                                                      \
    X(clEnqueueReadBuffer)                                                                         \
    X(clEnqueueReadImage)                                                                          \
    X(clEnqueueUnmapMemObject)                                                                     \
    X(clEnqueueWriteBuffer)                                                                        \
    X(clEnqueueWriteImage)                                                                         \
    X(clFinish)                                                                                    \
    X(clFlush)                                                                                     \
    X(clGetDeviceIDs)                                                                              \
    X(clGetDeviceInfo)                                                                             \
    X(clGetEventProfilingInfo)                                                                     \
    X(clGetKernelWorkGroupInfo)                                                                    \
    X(clGetMemObjectInfo)                                                                          \
    X(clGetPlatformIDs)                                                                            \
    X(clGetPlatformInfo)                                                                           \
    X(clGetProgramBuildInfo)                                                                       \
    X(clGetProgramInfo)                                                                            \
    X(clReleaseCommandQueue)                                                                       \
    X(clReleaseContext)                                                                            \
    X(clReleaseEvent)                                                                              \
    X(clReleaseKernel)                                                                             \
    X(clReleaseMemObject)                                                                          \
    X(clReleaseProgram)                                                                            \
    X(clRetainMemObject)                                                                           \
    X(clSetKernelArg)                                                                              \
    X(clWaitForEvents)

#define OPENCL_POINTER(name) __typeof__ (&(name))(name);
typedef struct opencl_api {
    OPENCL_FUNCTIONS(OPENCL_POINTER)
} opencl_api;

/* NNC_ERROR_UNSUPPORTED, and the reason, if there is no loader or it is too old. */
nnc_status opencl_load(const nnc_host *host, opencl_api *api);

#endif
