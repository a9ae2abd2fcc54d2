#pragma once

#include "builder/model/project/workspace.hpp"
#include "builder/model/spec/request.hpp"

// What an application's folder says before its lock is read: where that lock is, and what the image is called and based
// on.
namespace cudalayer {

// The lock that --install names, or else that of the project or its workspace.
fs::path python_lock_of(const Request& request);

// The folder that becomes /app: the project's, or that of the workspace whose uv.lock serves it.
fs::path code_root(const Request& request);

// The project that the image is for: the one member that --package names, or else the folder's. Nothing for several.
std::optional<Pyproject> main_project(const Request& request);

// The last part of an application's repository: the name of its project or else of its folder, or "app" where it has
// neither. Nothing for an image of CUDA alone.
std::optional<std::string> application_name(const Request& request);

// The request with an application's defaults filled in: its base, its venv and its working folder. As uv keeps a venv
// whose Python still fits, `earlier_base` stays the default while its Python does.
Request with_defaults(Request request, const ImageName* earlier_base = nullptr);

// Docker's official images have it in their tags, as python:3.12-slim does.
std::optional<std::string> python_in_name(const ImageName& base);

}  // namespace cudalayer
