#include "layers/config/integration.hpp"

namespace cudalayer {
namespace {

class OpenCl final : public Integration {
public:
    void add_files(const Contents& /*contents*/, const std::vector<KnownPart>& /*parts*/, const Site& site,
                   AddedFiles& files) const override {
        if (site.kind != Site::Kind::Image) return;
        const auto add = [&](const ImagePath& path, const Node& node) {
            if (!site.paths->has(path)) files.in_image[path] = node;
        };
        // Links serve compilers unaided, whereas CPATH would override a project's own headers.
        const auto link = [&](const ImagePath& path, const ImagePath& target) {
            add(path, Node::link((cuda_root / target).seen_from(site.paths->real_folder(path.parent()))));
        };
        add("etc/OpenCL/vendors/nvidia.icd", Node::file(driver_ + "\n"));
        link("usr/local/include/CL", "include/CL");
        link("usr/local/lib/libOpenCL.so", "lib64/libOpenCL.so");
    }

    std::vector<Variable> variables(const Contents& contents, const Site& site) const override {
        if (site.kind != Site::Kind::Folder) return {};
        if (contents.platform.is_windows()) return {{"OCL", site.root}};
        // Unlike CPATH, the first two come after a project's own headers. The last adds to the system's list of
        // drivers.
        return {{"C_INCLUDE_PATH", site.root + "/include", ":"},
                {"CPLUS_INCLUDE_PATH", site.root + "/include", ":"},
                {"LIBRARY_PATH", site.root + "/lib64", ":"},
                {"OCL_ICD_FILENAMES", driver_, ":"}};
    }

private:
    std::string driver_ = "libnvidia-opencl.so.1";
};

}  // namespace

const Integration& opencl_integration() {
    static const OpenCl integration;
    return integration;
}

}  // namespace cudalayer
