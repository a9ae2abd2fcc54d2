#include "builder/model/files/inspection.hpp"

#include "builder/model/python/named_indexes.hpp"
#include "layers/util/secrets.hpp"

namespace cudalayer {
namespace {

// A key lies within this, behind a chain of certificates too.
constexpr std::uint64_t inspected_size = 32'768;
constexpr std::uint64_t max_requirements_size = 32'000'000;

// What is searched for is ASCII, which is all that is left of UTF-16 without its NULs.
std::string searchable(std::string bytes) {
    if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) std::erase(bytes.erase(0, 2), '\0');
    return bytes.starts_with("\xef\xbb\xbf") ? bytes.substr(3) : bytes;
}

std::optional<FileFault> pointer_fault(const HostFile& file, std::string_view text) {
    constexpr std::uint64_t largest_pointer = 1024;
    if (file.size > largest_pointer) return std::nullopt;
    const auto fault = [&](std::string_view kind, const std::string& words) {
        return FileFault{fmt::format("{} is only a pointer of {}", typed_form(file.source()), kind),
                         git_remedy(fs::canonical(file.source()).parent_path(), words)};
    };
    if (matches(text, "version http*\noid sha256:*\nsize *")) return fault("Git LFS", "lfs pull");
    if (text.starts_with("/annex/objects/")) return fault("git-annex", "annex get .");
    return std::nullopt;
}

bool has_line(std::string_view text, const Strings& forms) {
    const auto lines = split(lower(text), "\r\n");
    return std::any_of(lines.begin(), lines.end(), [&](const auto& line) { return matches_any(line, forms); });
}

bool reads_like_requirements(std::string_view text) {
    return has_line(text, {"-[ife]*://*", "--*://*", "git+*://*", "* @ *://*", "http*.whl*", "*index-url*=*"});
}

bool holds_login(std::string_view text) {
    return !urls_with_logins(text).empty() ||
           has_line(text, {"password*=*", "*pypi-token*", "*authtoken*", "extraheader*=*"});
}

bool lists_requirements(const HostFile& file, const ImagePath& path, std::string_view start, const FileInputs& inputs) {
    const auto& install = inputs.request.install;
    if (inputs.rules.requirements.match(path.str())) return true;
    if (!install.empty() && file.name == install.filename().string()) return true;
    return inputs.rules.perhaps_requirements.match(path.str()) && contains(start, "://") &&
           reads_like_requirements(start);
}

std::string host_of(const std::string& url) {
    const auto rest = split_once(url, "://").second;
    return lower(rest.substr(0, rest.find_first_of("/?#")));
}

std::string remedy_for_login(const HostFile& file, const std::string& url, const std::vector<NamedIndex>& indexes) {
    const auto name = lower(file.name);
    const bool is_lock = matches_any(name, {"*.lock", "pylock*.toml"});
    const auto lead = fmt::format("take the login out of {}{}, and ", file.name, is_lock ? " or lock again" : "");
    if (!contains(lower(split_once(url, ":").first), "http")) return lead + "give it to the container when that starts";
    if (matches_any(name, {"*.txt", "*.in", "*.pip"}))
        return lead + "write a variable such as ${INDEX_LOGIN} in its place";

    const NamedIndex* nearest = nullptr;
    for (const auto& index : indexes) {
        const auto root = without_logins(index.url);
        if (host_of(root) == host_of(url) && (nearest == nullptr || url.starts_with(root))) nearest = &index;
    }
    if (nearest != nullptr) return lead + nearest->advice();
    const std::string for_uv =
        "set UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD for an index that has a name in uv";
    return lead + for_uv +
           (is_lock ? "" : ", or write a variable such as ${INDEX_LOGIN} in [tool.cudalayer] or a spec");
}

// One for each server, since a lock repeats its login on every line.
std::vector<FileFault> login_faults(const HostFile& file) {
    const auto found = urls_with_logins(searchable(start_of(file.source(), max_requirements_size)));
    const auto indexes = found.empty() ? std::vector<NamedIndex>() : named_indexes(*file.folder);
    std::vector<FileFault> faults;
    std::set<std::string> hosts;
    for (const auto& [line, url] : found) {
        if (!hosts.insert(host_of(url)).second) continue;
        faults.push_back({.text = fmt::format("{}:{} has a login in a URL", typed_form(file.source()), line),
                          .remedy = remedy_for_login(file, url, indexes),
                          .is_login = true});
    }
    return faults;
}

}  // namespace

std::string start_of(const fs::path& file, std::uint64_t length) {
    File opened(file);
    return opened.read(0, std::min(length, opened.size()));
}

Inspection inspect_file(const HostFile& file, const ImagePath& path, const FileInputs& inputs) {
    const auto bytes = start_of(file.source(), inspected_size);
    const auto text = searchable(bytes);
    Inspection found{.is_text = !contains(text, '\0'),
                     .is_program = bytes.starts_with("#!") || bytes.starts_with("\177ELF")};
    if (inputs.rules.credentials_with_login.match(path.str()) && holds_login(text))
        found.secret = LeftOut::Reason::Credential;
    if (holds_private_key(text)) found.secret = LeftOut::Reason::PrivateKey;
    if (lists_requirements(file, path, text, inputs)) found.faults = login_faults(file);
    if (auto fault = pointer_fault(file, text)) found.faults.push_back(std::move(*fault));
    return found;
}

}  // namespace cudalayer
