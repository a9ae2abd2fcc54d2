#include "builder/services/registry/credentials.hpp"

#include "layers/os/file.hpp"
#include "layers/os/process.hpp"
#include "layers/os/system.hpp"
#include "layers/util/json.hpp"

namespace cudalayer {
namespace {

constexpr std::uint64_t max_config_file_size = 4'000'000;

std::string docker_folder() {
    return environment("DOCKER_CONFIG").empty() ? home_folder().value + "/.docker" : environment("DOCKER_CONFIG");
}

std::string podman_folder() {
    return (environment("XDG_CONFIG_HOME").empty() ? home_folder().value + "/.config"
                                                   : environment("XDG_CONFIG_HOME")) +
           "/containers";
}

std::string podman_runtime_folder() {
    const auto runtime = environment("XDG_RUNTIME_DIR");
    if (on_windows && runtime.empty()) return podman_folder();
    return runtime.empty() ? fmt::format("/run/containers/{}", user_id()) : runtime + "/containers";
}

// How well a config's key fits: 0 not at all, and more the longer its path. Docker's keys may carry a scheme and an
// API path; Podman's may name a namespace, and then hold for it alone.
std::size_t fit(const std::string& key, const Reference& repository) {
    const bool is_url = contains(key, "://");
    const auto [host, path] = split_once(is_url ? split_once(key, "://").second : key, "/");
    const auto without_port = [](const std::string& name) {
        return name.ends_with(":443") ? name.substr(0, name.size() - 4) : name;
    };
    if (canonical_registry(without_port(host)) != without_port(repository.registry)) return 0;
    const auto scope = join(split(path, "/"), "/");
    if (scope.empty()) return 2;
    if ((repository.repository + "/").starts_with(scope + "/")) return 2 + scope.size();
    return is_url || scope == "v1" || scope == "v2" ? 1 : 0;
}

// Docker reads its files with Go's JSON package, for which a key's case does not matter.
template <class Type>
Type field(const Json& object, std::string_view lower_key) {
    for (const auto& [key, value] : object.items()) {
        if (lower(key) == lower_key && !value.is_null()) return value.template get<Type>();
    }
    return Type();
}

Json best_entry(const Json& entries, const Reference& repository) {
    Json best;
    std::size_t best_fit = 0;
    for (const auto& [key, entry] : entries.items()) {
        if (!entry.empty() && fit(key, repository) > best_fit) {
            best_fit = fit(key, repository);
            best = entry;
        }
    }
    return best;
}

Credentials ask_helper(const std::string& name, const Reference& repository) {
    const auto program = "docker-credential-" + name;
    try {
        if (!is_word(name, "-_.")) throw Error("that is no program's name");
        Process helper({program, "get"});
        helper.write(repository.registry == "docker.io" ? "https://index.docker.io/v1/" : repository.registry);
        const auto result = helper.finish();
        if (!result.ok) return {.source = program + (contains(result.output, "not found") ? " has none" : " failed")};
        return read_json("its answer", result.output, [&](const Json& answer) {
            const auto user = field<std::string>(answer, "username");
            const auto secret = field<std::string>(answer, "secret");
            return user == "<token>" ? Credentials{"", "", secret, program} : Credentials{user, secret, "", program};
        });
    } catch (const Error& error) {
        return {.source = fmt::format("{} failed: {}", program, error.what())};
    }
}

Credentials from_config(const std::string& source, const std::string& text, const Reference& repository) {
    return read_json(source, text, [&](const Json& config) {
        const auto own_helper = best_entry(field<Json>(config, "credhelpers"), repository);
        const auto helper =
            own_helper.is_string() ? own_helper.get<std::string>() : field<std::string>(config, "credsstore");
        auto helped = helper.empty() ? Credentials() : ask_helper(helper, repository);
        const auto entry = best_entry(field<Json>(config, "auths"), repository);
        if (!helped.empty() || entry.is_null()) return helped;
        Credentials found{field<std::string>(entry, "username"), field<std::string>(entry, "password"),
                          field<std::string>(entry, "identitytoken"), source,
                          field<std::string>(entry, "registrytoken")};
        if (const auto auth = field<std::string>(entry, "auth"); !auth.empty()) {
            const auto pair = base64_decode(auth);
            if (!pair) throw Error("the \"auth\" for {} is not base64", repository.registry);
            std::tie(found.user, found.password) = split_once(trim(*pair), ":");
        }
        return found;
    });
}

}  // namespace

Credentials find_credentials(const Reference& repository) {
    Strings failures;
    for (const auto& source :
         {std::string("DOCKER_AUTH_CONFIG"), environment("REGISTRY_AUTH_FILE"), docker_folder() + "/config.json",
          podman_runtime_folder() + "/auth.json", podman_folder() + "/auth.json"}) {
        std::string text;
        if (source == "DOCKER_AUTH_CONFIG") {
            text = environment(source);
        } else if (is_readable_file(source)) {
            text = read_text(source, max_config_file_size);
        } else if (std::error_code hidden; fs::is_regular_file(source, hidden)) {
            failures.push_back(source + " cannot be read");
        }
        if (trim(text).empty()) continue;
        auto found = from_config(source, text, repository);
        if (!found.empty()) return found;
        if (!found.source.empty()) failures.push_back(found.source);
    }
    return {.source = join(failures, "; ")};
}

http::Tls find_certificates(const std::string& host) {
    http::Tls tls;
    // On Windows any user could make C:\etc, and a name cannot hold the colon before a port, so Docker leaves that out.
    Strings roots = {docker_folder(), podman_folder()};
    if (!on_windows) roots.insert(roots.end(), {"/etc/docker", "/etc/containers"});
    const auto name = on_windows ? replace_all(host, ":", "") : host;
    for (const auto& root : roots) {
        std::error_code absent;
        for (const auto& entry : fs::directory_iterator(fs::path(root) / "certs.d" / name, absent)) {
            auto path = entry.path();
            if (path.extension() == ".crt") tls.authorities.push_back({path.string(), path.string()});
            if (path.extension() != ".cert" || !tls.client_certificate.empty()) continue;
            tls.client_certificate = path.string();
            tls.client_key = path.replace_extension(".key").string();
        }
    }
    return tls;
}

}  // namespace cudalayer
