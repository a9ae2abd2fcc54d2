#include "stages/audit/elf.hpp"

#include <gelf.h>

#include <map>

#include "layers/base/handle.hpp"

namespace cudalayer {
namespace {

constexpr GElf_Versym version_index = 0x7fff;

std::size_t hash_of(const std::string& symbol, const std::string& version) {
    return std::hash<std::string>()(symbol + "@" + version);
}

class Reader {
public:
    Reader(Elf* elf, SharedObject& object) : elf_(elf), object_(object) {
        for (auto* section = elf_nextscn(elf, nullptr); section != nullptr; section = elf_nextscn(elf, section)) {
            GElf_Shdr header;
            if (gelf_getshdr(section, &header) != nullptr) sections_[header.sh_type] = {section, header.sh_link};
        }
    }

    void read_dynamic() {
        auto* entries = data(SHT_DYNAMIC);
        GElf_Dyn entry;
        for (int i = 0; gelf_getdyn(entries, i, &entry) != nullptr && entry.d_tag != DT_NULL; ++i) {
            const auto value = [&] { return text(SHT_DYNAMIC, entry.d_un.d_val); };
            if (entry.d_tag == DT_NEEDED) object_.needed.push_back(value());
            if (entry.d_tag == DT_SONAME) object_.soname = value();
            if (entry.d_tag == DT_RPATH) object_.rpath = split(value(), ":");
            if (entry.d_tag == DT_RUNPATH) object_.runpath = split(value(), ":");
        }
    }

    void read_versions() {
        GElf_Verdef defined;
        for (int at = 0; gelf_getverdef(data(SHT_GNU_verdef), at, &defined) != nullptr;
             at = step(at, defined.vd_next)) {
            GElf_Verdaux name;
            if (gelf_getverdaux(data(SHT_GNU_verdef), step(at, defined.vd_aux), &name) == nullptr) break;
            object_.versions.insert(versions_[defined.vd_ndx].version = text(SHT_GNU_verdef, name.vda_name));
        }
        GElf_Verneed file;
        for (int at = 0; gelf_getverneed(data(SHT_GNU_verneed), at, &file) != nullptr; at = step(at, file.vn_next)) {
            GElf_Vernaux need;
            for (int each = step(at, file.vn_aux); gelf_getvernaux(data(SHT_GNU_verneed), each, &need) != nullptr;
                 each = step(each, need.vna_next)) {
                const auto& version = versions_[need.vna_other & version_index] = {
                    text(SHT_GNU_verneed, file.vn_file), text(SHT_GNU_verneed, need.vna_name)};
                if ((need.vna_flags & VER_FLG_WEAK) == 0)
                    object_.needed_versions.emplace_back(version.file, version.version);
            }
        }
    }

    void read_symbols() {
        auto* symbols = data(SHT_DYNSYM);
        auto* indexes = data(SHT_GNU_versym);
        GElf_Sym symbol;
        GElf_Versym index = 0;
        for (int i = 0; gelf_getsym(symbols, i, &symbol) != nullptr && gelf_getversym(indexes, i, &index) != nullptr;
             ++i) {
            const auto version = versions_.find(index & version_index);
            if (version == versions_.end()) continue;
            const auto name = text(SHT_DYNSYM, symbol.st_name);
            if (symbol.st_shndx != SHN_UNDEF) {
                object_.exports.push_back(hash_of(name, version->second.version));
            } else if (GELF_ST_BIND(symbol.st_info) != STB_WEAK && !version->second.file.empty()) {
                object_.imports.push_back({version->second.file, version->second.version, name});
            }
        }
        std::sort(object_.exports.begin(), object_.exports.end());
    }

private:
    // A chain ends at a step of 0; libelf refuses the negative offset.
    static int step(int at, GElf_Word by) {
        return by == 0 || by > static_cast<GElf_Word>(INT32_MAX - at) ? -1 : at + static_cast<int>(by);
    }

    Elf_Data* data(GElf_Word type) { return elf_getdata(sections_[type].first, nullptr); }

    std::string text(GElf_Word type, std::size_t offset) {
        const char* found = elf_strptr(elf_, sections_[type].second, offset);
        return found != nullptr ? found : "";
    }

    Elf* elf_;
    SharedObject& object_;
    std::map<GElf_Word, std::pair<Elf_Scn*, GElf_Word>> sections_;  // by type, each with its string table
    std::map<unsigned, SharedObject::Import> versions_;
};

bool is_loadable(Elf* elf, std::uint64_t size) {
    bool loads = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
        if (segment.p_offset > size || segment.p_filesz > size - segment.p_offset) return false;
        loads = loads || segment.p_type == PT_DYNAMIC;
    }
    return loads;
}

}  // namespace

std::optional<SharedObject> SharedObject::parse(std::span<char> bytes) {
    elf_version(EV_CURRENT);
    const Handle<Elf, elf_end> elf(elf_memory(bytes.data(), bytes.size()));
    GElf_Ehdr header;
    if (gelf_getehdr(elf.get(), &header) == nullptr || header.e_type != ET_DYN || !is_loadable(elf.get(), bytes.size()))
        return std::nullopt;
    SharedObject object{header.e_machine == EM_X86_64 ? "amd64" : header.e_machine == EM_AARCH64 ? "arm64" : ""};
    Reader reader(elf.get(), object);
    reader.read_dynamic();
    reader.read_versions();
    reader.read_symbols();
    return object;
}

bool SharedObject::provides(const Import& import) const {
    return std::binary_search(exports.begin(), exports.end(), hash_of(import.symbol, import.version));
}

}  // namespace cudalayer
