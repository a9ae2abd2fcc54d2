#include "layers/util/secrets.hpp"

namespace cudalayer {
namespace {

constexpr auto nowhere = std::string_view::npos;

// As pip, a shell, hatch or a manual's example writes one.
bool is_placeholder(const std::string& part) {
    static const Strings forms = {"${}", "{}", "$(*)", "<*>", "%(*)s"};
    const bool is_shell_variable = matches(part, "$[A-Z]*") && !matches(part, "*[a-z]*") && is_word(part, "$_");
    const bool is_stars = !part.empty() && part.find_first_not_of('*') == nowhere;
    return is_shell_variable || is_stars || matches_any(part, forms);
}

// What services ask for in one half of a login, while the secret goes in the other half or comes from a keyring.
bool is_fixed_word(const std::string& part) {
    static const Strings words = {
        "",      "git",       "aws",           "oauth2",         "oauth2accesstoken", "vsssessiontoken",
        "token", "__token__", "x-oauth-basic", "x-access-token", "gitlab-ci-token"};
    return contains(words, lower(part));
}

// A colon in braces, as in {env:USER}, does not part the user from the password.
std::string with_empty_braces(std::string text) {
    for (auto open = text.find('{'); open != nowhere; open = text.find('{', open + 1)) {
        if (const auto close = text.find('}', open); close != nowhere) text.erase(open + 1, close - open - 1);
    }
    return text;
}

bool is_secret_login(std::string_view login, std::string_view rest, bool is_http) {
    const auto [user, password] = split_once(with_empty_braces(std::string(login)), ":");
    // postgres:postgres is a default of tests.
    constexpr std::size_t longest_default = 12;
    if (is_placeholder(password) || (password == user && user.size() <= longest_default)) return false;
    if (!is_fixed_word(password)) return true;
    // Over HTTP, many services take a token as the user. Azure DevOps puts the owner there, and in the path again.
    return is_http && !is_fixed_word(user) && !is_placeholder(user) && !contains(rest, "/" + user + "/");
}

// Where the '@' stands that ends the login, in what follows a URL's "://".
std::size_t end_of_login(std::string_view rest) {
    const auto authority = rest.substr(0, rest.find_first_of("/?#"));
    if (contains(authority, '@')) return authority.rfind('@');
    // A password may hold a slash that was never escaped. Then its start stands where a port would.
    const auto port = split_once(with_empty_braces(std::string(authority)), ":").second;
    const bool is_password = !port.empty() && !parse_number(port) && !is_placeholder(port) && authority[0] != '[';
    return is_password ? rest.find('@') : nowhere;
}

// Offsets in a text.
struct Span {
    std::size_t start, end;
};

// A token behind the host, in the places that are known to hold one.
std::optional<Span> find_token(std::string_view rest) {
    static const Strings leads = {
        "dl.cloudsmith.io/", "anaconda.org/t/", "?token=", "&token=", "access_token=", "private_token="};
    for (const auto& lead : leads) {
        const auto at = rest.find(lead);
        if (at == nowhere) continue;
        const auto start = at + lead.size();
        const auto end = std::min(rest.find_first_of("/&#", start), rest.size());
        const auto token = with_empty_braces(std::string(rest.substr(start, end - start)));
        if (!is_placeholder(token) && !contains(Strings{"", "public", "basic"}, token)) return Span{start, end};
    }
    return std::nullopt;
}

// In what follows a URL's "://". A login's span takes in its '@'.
std::optional<Span> find_secret(std::string_view rest, bool is_http) {
    const auto at = end_of_login(rest);
    if (at != nowhere && is_secret_login(rest.substr(0, at), rest.substr(at), is_http)) return Span{0, at + 1};
    return find_token(rest);
}

struct LoginPlace {
    Span url, secret;
};

std::vector<LoginPlace> find_logins(std::string_view text) {
    constexpr std::size_t longest_url = 8192;
    std::vector<LoginPlace> places;
    for (auto mark = text.find("://"); mark != nowhere; mark = text.find("://", mark + 1)) {
        if (!places.empty() && mark < places.back().secret.end) continue;
        auto start = mark;
        while (start > 0 && (is_alnum(text[start - 1]) || text[start - 1] == '+')) --start;
        const auto behind = mark + 3;
        // A single quote may be part of a password, unless the URL stands in such quotes.
        const bool is_in_single_quotes = start > 0 && text[start - 1] == '\'';
        auto rest = text.substr(behind, longest_url);
        rest = rest.substr(0, rest.find_first_of(is_in_single_quotes ? " \t\r\n\"'" : " \t\r\n\""));

        if (const auto secret = find_secret(rest, contains(lower(text.substr(start, mark - start)), "http")))
            places.push_back(
                {.url = {start, behind + rest.size()}, .secret = {behind + secret->start, behind + secret->end}});
    }
    return places;
}

// As a kubeconfig or a Kubernetes Secret holds one.
bool holds_key_in_base64(std::string_view text) {
    constexpr std::string_view encoded_begin = "LS0tLS1CRUdJTi";
    constexpr std::size_t encoded_header = 48;
    for (auto at = text.find(encoded_begin); at != nowhere; at = text.find(encoded_begin, at + 1)) {
        if (contains(base64_decode(text.substr(at, encoded_header)).value_or(""), "PRIVATE KEY")) return true;
    }
    return false;
}

// True where a line of base64 as long as a key's follows closely, behind real line ends or escaped ones.
bool has_key_material(std::string_view after_header) {
    constexpr std::size_t reach = 300;
    constexpr std::size_t shortest_line = 60;
    std::size_t run = 0;
    for (const char c : after_header.substr(0, reach)) {
        run = is_alnum(c) || c == '+' || c == '/' ? run + 1 : 0;
        if (run == shortest_line) return true;
    }
    return false;
}

}  // namespace

std::vector<UrlWithLogin> urls_with_logins(std::string_view text) {
    std::vector<UrlWithLogin> found;
    std::size_t line = 1;
    std::size_t counted = 0;
    for (const auto& place : find_logins(text)) {
        const auto passed = text.substr(counted, place.secret.start - counted);
        line += std::count(passed.begin(), passed.end(), '\n');
        counted = place.secret.start;
        std::string url(text.substr(place.url.start, place.secret.start - place.url.start));
        found.push_back({line, url.append(text.substr(place.secret.end, place.url.end - place.secret.end))});
    }
    return found;
}

std::string without_logins(std::string_view text) {
    std::string kept;
    std::size_t from = 0;
    for (const auto& place : find_logins(text)) {
        kept += text.substr(from, place.secret.start - from);
        from = place.secret.end;
    }
    kept += text.substr(from);
    // A URL shows one secret at a time, and may have a token behind its login.
    return from == 0 ? kept : without_logins(kept);
}

std::string without_any_login(const std::string& url) {
    const auto [scheme, rest] = split_once(url, "://");
    const auto at = split_once(rest, "/").first.rfind('@');
    return at == std::string::npos || scheme.ends_with("ssh") ? url : scheme + "://" + rest.substr(at + 1);
}

bool holds_private_key(std::string_view text) {
    static const Strings other_headers = {"PuTTY-User-Key-File-*", "---- BEGIN SSH2 ENCRYPTED PRIVATE KEY*",
                                          "SSH PRIVATE KEY FILE FORMAT*", "AGE-SECRET-KEY-1*"};
    constexpr std::size_t longest_header = 50;
    const auto opening = trim(text).substr(0, longest_header);
    if (matches_any(opening, other_headers)) return true;
    if (opening.starts_with("# created: ") && contains(text, "\nAGE-SECRET-KEY-1")) return true;

    constexpr std::string_view begin = "-----BEGIN ";
    for (auto at = text.find(begin); at != nowhere; at = text.find(begin, at + 1)) {
        const auto rest = text.substr(at + begin.size());
        const auto label = rest.substr(0, rest.substr(0, longest_header).find("-----"));
        if (label.size() > longest_header || !contains(label, "PRIVATE KEY")) continue;
        const bool is_pem_file = opening.starts_with(begin) || opening.starts_with("Bag Attributes");
        const bool is_service_account = opening.starts_with('{') && contains(text, "\"private_key\"");
        if (is_pem_file || is_service_account || has_key_material(rest.substr(label.size()))) return true;
    }
    return holds_key_in_base64(text);
}

bool looks_like_secret(std::string_view name, std::string_view value) {
    static const Strings tokens = {"hf_*",   "gh[pousr]_*", "github_pat_*", "glpat-*", "sk-*",    "xox?-*",
                                   "pypi-*", "nvapi-*",     "A[KS]IA*",     "AIza*",   "eyJ*.*.*"};
    constexpr std::size_t shortest_token = 20;
    if (value.size() >= shortest_token && is_word(value, "-_.") && matches_any(value, tokens)) return true;
    if (!find_logins(value).empty() || holds_private_key(value)) return true;

    static const Strings secret_words = {"*token", "*secret",    "secrets",     "*password", "*passwd",
                                         "pass",   "passphrase", "pwd",         "*apikey",   "key",
                                         "pat",    "auth",       "credential*", "dsn"};
    // These say where a secret is kept, or whether one is used.
    static const Strings plain_endings = {"file", "path", "dir", "name", "limit", "size", "length", "type"};
    static const Strings switches = {"", "0", "1", "true", "false", "yes", "no", "on", "off"};
    const auto words = split(lower(name), "_-.");
    if (words.empty() || contains(plain_endings, words.back()) || contains(switches, lower(value))) return false;
    return std::any_of(words.begin(), words.end(), [](const auto& word) { return matches_any(word, secret_words); });
}

}  // namespace cudalayer
