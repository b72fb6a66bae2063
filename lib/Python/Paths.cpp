// Finds a PyTorch module's tensors in its submodules, which takes a small part
// of the time that walking them in Python does.

#include "Bindings.h"

using namespace phasec;
using namespace phasec::python;

namespace {

class PathWalker {
public:
  /// The tensor of each name, which `paths` maps to the submodules on its way
  /// and its own name in the last. Gives None if one is not simply there: if a
  /// hook or a parametrisation may compute it.
  nb::object operator()(nb::handle module, const nb::dict &paths,
                        const nb::list &names) const {
    nb::list tensors;
    nb::object root = membersOf(module);
    for (nb::handle name : names) {
      auto path = nb::cast<nb::tuple>(find(paths, name));
      nb::object members = root;
      for (nb::handle part : nb::cast<nb::list>(path[0])) {
        members = membersOf(find(find(members, modules), part));
        if (nb::handle own = find(members, hooks); !own || nb::len(own))
          return nb::none();
      }
      nb::handle tensor = find(find(members, parameters), path[1]);
      if (!tensor && !(tensor = find(find(members, buffers), path[1])))
        return nb::none();
      tensors.append(tensor);
    }
    return tensors;
  }

private:
  /// Null if the table is null or no plain dictionary, or has None or nothing.
  static nb::handle find(nb::handle table, nb::handle key) {
    PyObject *found = table && PyDict_CheckExact(table.ptr())
                          ? PyDict_GetItem(table.ptr(), key.ptr())
                          : nullptr;
    return found == Py_None ? nullptr : found;
  }

  /// Its `__dict__`, or null. A module's attributes are slow to ask for.
  static nb::object membersOf(nb::handle module) {
    PyObject *members =
        module ? PyObject_GenericGetDict(module.ptr(), nullptr) : nullptr;
    if (!members)
      PyErr_Clear();
    return nb::steal(members);
  }

  static nb::object intern(const char *name) {
    return nb::steal(PyUnicode_InternFromString(name));
  }

  nb::object modules = intern("_modules"), hooks = intern("_forward_pre_hooks"),
             parameters = intern("_parameters"), buffers = intern("_buffers");
};

} // namespace

void python::bindPaths(nb::module_ &module) {
  module.def("find_tensors", PathWalker(),
             nb::sig("def find_tensors(module: object, paths: object, names: "
                     "list[str], /) -> list[typing.Any] | None"));
}
