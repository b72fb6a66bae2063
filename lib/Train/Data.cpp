// Loading what a model is trained or scored on.

#include "phasec/Train/Data.h"

#include "phasec/Scene/NamedArrays.h"
#include "phasec/Train/Entries.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

#include <algorithm>

using namespace phasec::scene;

namespace phasec::train {

Data::Form Data::form() const {
  if (views || rows)
    return views ? Form::Views : Form::Rows;
  if (path.empty())
    return Form::None;
  if (holdsNamedArrays(path))
    return Form::Rows;
  return isMeshFile(path) ? Form::Mesh : Form::Views;
}

Result<DataKind> Data::kind() const {
  return views ? views->kind : dataKind(path);
}

/// Keeps the data's split, and warns if the model was trained with another.
static void noteSplit(const Dataset &data, SceneFacts &facts,
                      const Client &client) {
  if (facts.split == "none" && data.heldOutNames != noneHeldOut)
    return client.warn("the model was trained with ", client.spell("holdout"),
                       " none, so "
                       "it has seen the held-out frames");
  if (data.heldOutNames == noneHeldOut)
    facts.split = "none";
  if (data.heldOutNames.empty() || facts.split == "none")
    return;
  std::string split = llvm::utohexstr(llvm::xxh3_64bits(data.heldOutNames));
  if (facts.split.empty())
    facts.split = split;
  else if (facts.split != split)
    client.warn("other frames are held out than when the model was "
                "trained, so it may have seen them; have images been added or "
                "removed?");
}

/// A resumed model keeps its transform, since its tensors depend on it.
void noteScene(const Dataset &data, SceneFacts &facts, const Client &client) {
  if (facts.kind != DataKind::Posed)
    facts.transform = data.transform;
  facts.kind = data.kind;
  facts.lens.width = data.fullLens.width;
  facts.lens.height = data.fullLens.height;
  if (data.kind != DataKind::Posed)
    return;
  facts.lens = data.fullLens;
  facts.path = data.path;
  noteSplit(data, facts, client);
  std::vector<Camera> cameras;
  cameras.reserve(data.views.size());
  for (const View &view : data.views)
    cameras.push_back(view.camera);
  facts.orbit = fitOrbit(cameras, facts.transform);
}

static Result<Dataset> readViews(const Data &given, Split split,
                                 const Client &client,
                                 std::span<const std::string> extras) {
  auto data =
      loadDataset(given.path, split, given.downscale, given.capture, extras);
  PHASEC_TRY(data.status());
  for (const std::string &warning : data->warnings)
    client.warn(warning);
  const Image &image = data->views[0].image;
  bool alike = std::ranges::all_of(data->views, [&](const View &view) {
    return view.image.width == image.width && view.image.height == image.height;
  });
  client.note("data: ", counted(data->views.size(), "image"), " of ",
              image.width, "x", image.height, alike ? "" : " and other sizes",
              data->format.empty()
                  ? ""
                  : " (" + data->format + ", " +
                        data->views[0].camera.lens.optics.name() + " lens)");
  for (const std::string &note : data->notes)
    client.note("data: ", note);
  return data;
}

Result<Dataset> loadViews(const Data &data, Split split, const Client &client,
                          std::span<const std::string> extras) {
  Result<Dataset> views =
      data.views ? *data.views : readViews(data, split, client, extras);
  if (views.ok() && data.onLoaded)
    data.onLoaded(*views);
  return views;
}

Result<Dataset> loadHeldOut(const Data &data, Model &model,
                            const frontend::Signature &kernel,
                            const Client &client) {
  Result<DataKind> kind = data.kind();
  PHASEC_TRY(kind.status());
  PHASEC_TRY(checkData(kernel, *kind, data.path));
  Result<Dataset> views = loadViews(data, Split::HeldOut, client);
  PHASEC_TRY(views.status());
  noteSplit(*views, model.scene, client);
  if (model.scene.kind != DataKind::Posed)
    model.scene.transform = views->transform;
  return views;
}

Result<Solid> loadSolid(const Data &data, Model &model, const Client &client) {
  Result<Mesh> mesh = readMesh(data.path);
  PHASEC_TRY(mesh.status());
  client.note("data: ", counted(mesh->triangles.size(), "triangle"));
  if (!model.isPlaced()) {
    model.scene.transform = Transform::around(boundsOf(*mesh), 0.9);
    model.scene.orbit.radius = 1.7 / model.scene.transform.scale;
  }
  return Solid(std::move(*mesh), model.scene.transform);
}

} // namespace phasec::train
