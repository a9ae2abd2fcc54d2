#include "layers/integration/integration.hpp"
#include "layers/os/file.hpp"

namespace cudalayer {
namespace {

class OpenCl final : public Integration {
public:
    void add_files(const Contents& contents, const std::vector<KnownPart>& /*parts*/, const Site& site,
                   AddedFiles& files) const override {
        if (site.kind == Site::Kind::Folder && !contents.platform.is_windows()) files.in_toolkit[icd_file_] = icd_;
        if (site.kind != Site::Kind::Image) return;
        const auto& base = *site.base;
        const auto add = [&](const ImagePath& path, const Node& node) {
            if (!base.paths.contains(base.real_path(path))) files.in_image[path] = node;
        };
        // Links serve compilers unaided, whereas CPATH would override a project's own headers.
        const auto link = [&](const ImagePath& path, const ImagePath& target) {
            add(path, Node::link((cuda_root / target).seen_from(base.real_folder(path.parent()))));
        };
        add(icd_file_, icd_);
        link("usr/local/include/CL", "include/CL");
        link("usr/local/lib/libOpenCL.so", "lib64/libOpenCL.so");
    }

    std::vector<Variable> variables(const Contents& contents, const Site& site) const override {
        if (site.kind != Site::Kind::Folder) return {};
        if (contents.platform.is_windows()) return {{"OCL", site.root}};
        // Unlike CPATH, these come after a project's own headers.
        std::vector<Variable> all = {{"C_INCLUDE_PATH", site.root + "/include", ":"},
                                     {"CPLUS_INCLUDE_PATH", site.root + "/include", ":"},
                                     {"LIBRARY_PATH", site.root + "/lib64", ":"}};
        // It replaces the system's list of drivers, so it is for a system that has none.
        const auto vendors = icd_file_.parent().absolute();
        if (!fs::exists(vendors)) all.push_back({"OCL_ICD_VENDORS", site.root + vendors + "/"});
        return all;
    }

private:
    // The file that tells an OpenCL loader about NVIDIA's driver.
    ImagePath icd_file_ = "etc/OpenCL/vendors/nvidia.icd";
    Node icd_ = Node::file("libnvidia-opencl.so.1\n");
};

}  // namespace

const Integration& opencl_integration() {
    static const OpenCl integration;
    return integration;
}

}  // namespace cudalayer
