#include "layers/os/system.hpp"

// clang-format off: the other headers of Windows need its main one first
#include <wincrypt.h>

#include "layers/os/windows/win32.hpp"
// clang-format on

#include <fcntl.h>
#include <io.h>

#include <clocale>
#include <cstdio>

#include "layers/os/file.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

// The first Ctrl-C lets the work unwind and clean up; a second one ends the process at once.
BOOL WINAPI on_interrupt(DWORD /*event*/) {
    if (was_interrupted()) return FALSE;
    cancel_everything();
    return TRUE;
}

// The shell shares the console, so it gets its code page back.
void write_utf8_to_console() {
    static const auto before = GetConsoleOutputCP();
    if (before != 0 && std::atexit([] { SetConsoleOutputCP(before); }) == 0) SetConsoleOutputCP(CP_UTF8);
}

}  // namespace

void prepare_process() {
    // libarchive and the C library convert names by the locale.
    static_cast<void>(std::setlocale(LC_CTYPE, ".UTF8"));
    // Results have the same bytes as on Linux, and the C library must not translate them.
    for (auto* stream : {stdout, stderr}) {
        if (_fileno(stream) >= 0) _setmode(_fileno(stream), _O_BINARY);
    }
    write_utf8_to_console();
    SetConsoleCtrlHandler(on_interrupt, TRUE);
}

std::string environment(const std::string& name) {
    const auto* value = name.empty() ? nullptr : _wgetenv(fs::path(name).c_str());
    return value != nullptr ? fs::path(value).string() : "";
}

Strings all_variables() {
    const Handle<wchar_t, FreeEnvironmentStringsW> block(allocated(GetEnvironmentStringsW()));
    Strings variables;
    for (const wchar_t* each = block.get(); *each != 0; each += std::wstring_view(each).size() + 1)
        variables.push_back(fs::path(each).string());
    return variables;
}

unsigned user_id() { return 0; }

std::string system_roots_file() { return ""; }

std::string system_roots() {
    std::string pem;
    auto* store = CertOpenSystemStoreW(0, L"ROOT");
    if (store == nullptr) return pem;
    for (const auto* each = CertEnumCertificatesInStore(store, nullptr); each != nullptr;
         each = CertEnumCertificatesInStore(store, each)) {
        const auto text = base64_encode({reinterpret_cast<const char*>(each->pbCertEncoded), each->cbCertEncoded});
        pem += "-----BEGIN CERTIFICATE-----\n" + text + "\n-----END CERTIFICATE-----\n";
    }
    CertCloseStore(store, 0);
    return pem;
}

std::string process_limits() { return "this machine's memory and its paging file"; }

std::optional<std::size_t> terminal_width() {
    auto* console = GetStdHandle(STD_ERROR_HANDLE);
    DWORD mode = 0;
    CONSOLE_SCREEN_BUFFER_INFO screen{};
    // A console that takes no escape codes gets plain lines, as a log does.
    if (GetConsoleMode(console, &mode) == 0 ||
        SetConsoleMode(console, mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING) == 0 ||
        GetConsoleScreenBufferInfo(console, &screen) == 0)
        return std::nullopt;
    return screen.srWindow.Right - screen.srWindow.Left + 1;
}

}  // namespace cudalayer
