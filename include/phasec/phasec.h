// The C interface to compiled models. Link libphasec_runtime, or libphasec_jit,
// which has all of it and the compiler too.
//
// Threads: any thread may call any function. Calls that share a device, or
// models on one device, take turns. A handle must not be closed while another
// thread uses it.
//
// Fork: a child process cannot use its parent's devices and models. Calls on
// them fail, and closing them does nothing.
//
// Order: on a GPU, work is queued on the device's stream, and only the
// functions that say so wait for it. On a CPU it is done when a call returns.

#ifndef PHASEC_PHASEC_H
#define PHASEC_PHASEC_H

#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(readability-identifier-naming): these are C's names.
#ifdef __cplusplus
extern "C" {
#endif

typedef enum phasec_status {
  PHASEC_OK = 0,
  /// A null pointer, or a name, size or count that does not suit the model.
  PHASEC_INVALID_ARGUMENT = 1,
  /// On the device or on the host.
  PHASEC_OUT_OF_MEMORY = 2,
  /// The fault of a file, of source, of an object or of the driver.
  PHASEC_FAILED = 3
} phasec_status;

/// The message of this thread's last failure. It lasts until the next one.
const char *phasec_error(void);

/// Such as "0.1.0".
const char *phasec_version(void);

/// What `phasec --emit=object` writes. Its header declares one.
typedef struct phasec_object phasec_object;
typedef struct phasec_device phasec_device;
typedef struct phasec_model phasec_model;

// Devices. A function that opens something gives null if it fails.

/// Zero threads means one for each core that the process may use.
phasec_status phasec_device_open_cpu(unsigned threads, phasec_device **device);

/// Takes a `CUcontext`, and a `CUstream` or `cudaStream_t` of that context.
/// Both stay the caller's and must outlive the device and its models. A null
/// context is the thread's current one, or else the first GPU's primary
/// context. A null stream is the default stream.
phasec_status phasec_device_open_cuda(void *context, void *stream,
                                      phasec_device **device);

/// A Vulkan device of the caller's, for Vulkan 1.3 or later. Its handles must
/// outlive the `phasec_device` and its models.
typedef struct phasec_vulkan {
  /// A `VkInstance`, a `VkPhysicalDevice` and a `VkDevice`.
  void *instance, *physical_device, *device;
  /// The `VkDeviceCreateInfo` that it was made with, which says what features
  /// are enabled. It is not needed once the device is open.
  const void *create_info;
  /// A `VkQueue` that can compute. No other thread may use it during a call.
  void *queue;
  uint32_t queue_family;
} phasec_vulkan;

/// With null for `vulkan`, it makes a `VkDevice` of its own. A pointer to the
/// device's memory is a `VkDeviceAddress`.
phasec_status phasec_device_open_vulkan(const phasec_vulkan *vulkan,
                                        phasec_device **device);

/// A GPU that the object has code for, through CUDA or else Vulkan, as those
/// functions open it when given nulls. Failing that it is the CPU, and if a GPU
/// was passed over it says why on standard error. `object` may be null.
phasec_status phasec_device_open_best(const phasec_object *object,
                                      phasec_device **device);

/// Open models keep working. Null is ignored.
void phasec_device_close(phasec_device *device);

/// Such as "NVIDIA H100 (sm_90, 79.1 GiB)".
const char *phasec_device_name(const phasec_device *device);
int phasec_device_is_gpu(const phasec_device *device);

/// Later work goes to this stream. The caller orders it after the earlier work.
phasec_status phasec_device_set_stream(phasec_device *device, void *stream);

/// On Vulkan, later work is recorded into this `VkCommandBuffer`, outside any
/// render pass, and the caller submits it. Calls that would wait fail. Give
/// null before ending the command buffer: that records the last barrier.
phasec_status phasec_device_set_command_buffer(phasec_device *device,
                                               void *commands);

/// Waits for the queued work, and reports its faults.
phasec_status phasec_device_wait(phasec_device *device);

// Memory, for a program that has no GPU code of its own.

/// Zeroed. It lasts until it is freed, or the device and its models are closed.
phasec_status phasec_alloc(phasec_device *device, size_t bytes, void **memory);
/// Waits. Null is ignored.
phasec_status phasec_free(phasec_device *device, void *memory);
/// `host` may be reused as soon as this returns.
phasec_status phasec_upload(phasec_device *device, void *memory,
                            const void *host, size_t bytes);
/// Waits.
phasec_status phasec_download(phasec_device *device, void *host,
                              const void *memory, size_t bytes);

/// Gives the address at which kernels on Vulkan use the caller's `VkBuffer`,
/// whose size is `bytes`. Its usage must have `SHADER_DEVICE_ADDRESS`,
/// `TRANSFER_SRC` and `TRANSFER_DST`.
phasec_status phasec_lend_buffer(phasec_device *device, void *buffer,
                                 size_t bytes, void **memory);
/// Waits. The buffer may be destroyed afterwards.
phasec_status phasec_take_back_buffer(phasec_device *device, void *memory);

// Models.

/// Loads the object's best code for the device. Tensors get the object's
/// weights, or if it has none their initial values.
phasec_status phasec_model_open(phasec_device *device,
                                const phasec_object *object,
                                phasec_model **model);

/// Waits. Null is ignored.
void phasec_model_close(phasec_model *model);

/// The code that was chosen, such as "sm_90" or "x86-64-v3".
const char *phasec_model_target(const phasec_model *model);

/// Reads a safetensors file. If it is damaged, is another program's, or does
/// not suit the model, nothing changes.
phasec_status phasec_model_load(phasec_model *model, const char *path);
/// The same for a file's contents, which are not needed afterwards.
phasec_status phasec_model_load_memory(phasec_model *model, const void *file,
                                       size_t bytes);
/// Waits, and writes every param and state atomically. NaN in one is an error.
phasec_status phasec_model_save(phasec_model *model, const char *path);

/// A value of the model file's metadata, such as that of "phasec.orbit", or
/// null. It lasts until the model is loaded again or closed.
const char *phasec_model_metadata(const phasec_model *model, const char *key);

// Tensors: every param, state and extern, by its path in the source. Running
// what reads an extern fails until that has been written, or found.

typedef enum phasec_type {
  PHASEC_F32,
  PHASEC_F16,
  PHASEC_I32,
  PHASEC_U32,
  /// One byte.
  PHASEC_BOOL
} phasec_type;

typedef enum phasec_role {
  PHASEC_PARAM,
  PHASEC_STATE,
  PHASEC_EXTERN
} phasec_role;

/// Its pointers last as long as the model.
typedef struct phasec_tensor {
  const char *name;
  phasec_role role;
  phasec_type type;
  size_t rank;
  const int64_t *shape;
  /// Row-major, in the device's memory.
  void *data;
  size_t bytes;
} phasec_tensor;

size_t phasec_tensor_count(const phasec_model *model);
phasec_status phasec_tensor_at(const phasec_model *model, size_t index,
                               phasec_tensor *tensor);
phasec_status phasec_tensor_find(const phasec_model *model, const char *name,
                                 phasec_tensor *tensor);

/// Copies a whole tensor to the host, and waits.
phasec_status phasec_tensor_read(phasec_model *model, const char *name,
                                 void *host, size_t bytes);
/// Copies a whole tensor from the host.
phasec_status phasec_tensor_write(phasec_model *model, const char *name,
                                  const void *host, size_t bytes);
/// Rebuilds what a GPU derives from params and states, such as f16 copies. Call
/// it after changing one through `data`.
phasec_status phasec_model_refresh(phasec_model *model);

// Kernels and train blocks. An object's header has a typed function for each.

/// Such as "(uv: f32[2]) -> (color: f32[3])", or null if there is no such
/// kernel or train block. It lasts as long as the model.
const char *phasec_signature(const phasec_model *model, const char *name);

/// Runs a kernel on `items` items, or one training step of a train block on
/// that many. `arrays` has a pointer for each argument and then each result, to
/// `items` dense rows in the device's memory. Results must not overlap
/// anything. If `signature` is not null, it must be the model's. It waits if
/// the kernel's chunks vary, the step has micro-batches, or the model has
/// prints or checks to report.
phasec_status phasec_run(phasec_model *model, const char *name,
                         const char *signature, int64_t items,
                         const void *const *arrays, size_t count);

// Only libphasec_jit has what follows.

typedef struct phasec_text {
  const char *name;
  const char *text;
} phasec_text;

typedef struct phasec_compile_options {
  /// The source of what is imported from outside the standard library.
  const phasec_text *modules;
  size_t module_count;
  /// Replacements for consts, as `-D` gives them.
  const phasec_text *constants;
  size_t constant_count;
} phasec_compile_options;

/// Compiles every kernel and train block of Phase source, through the kernel
/// cache. Tensors get their initial values. `options` may be null.
phasec_status phasec_model_compile(phasec_device *device, const char *source,
                                   const phasec_compile_options *options,
                                   phasec_model **model);

#ifdef __cplusplus
}
#endif
// NOLINTEND(readability-identifier-naming)

#endif // PHASEC_PHASEC_H
