#include "layers/os/process.hpp"

#include <array>

#include "layers/os/failure.hpp"
#include "layers/os/system.hpp"
#include "layers/os/windows/win32.hpp"
#include "layers/util/task.hpp"

namespace cudalayer {
namespace {

// Windows itself would look in the current folder first, where a project could have put a program of that name.
fs::path find_program(const std::string& name) {
    const bool is_path = contains(name, '/') || contains(name, '\\');
    for (const auto& folder : is_path ? Strings{""} : program_folders()) {
        for (const auto* extension : {".exe", ".cmd", ".bat", ""}) {
            const auto path = fs::path(folder) / (name + extension);
            if (matches_any(lower(path.extension().string()), {".exe", ".cmd", ".bat"}) && is_readable_file(path))
                return full_path(path);
        }
    }
    throw_system_failure("run", name, make_error_code(std::errc::no_such_file_or_directory));
}

// One argument, as the C library of the program will read it back.
std::string quoted_argument(const std::string& word) {
    if (is_word(word, "-_./:@")) return word;
    std::string quoted = "\"";
    std::size_t backslashes = 0;
    for (const char c : word) {
        if (c == '"') quoted.append(backslashes + 1, '\\');
        backslashes = c == '\\' ? backslashes + 1 : 0;
        quoted += c;
    }
    return quoted.append(backslashes, '\\') + '"';
}

std::wstring command_line(const fs::path& program, const Strings& command) {
    const bool is_script = lower(program.extension().string()) != ".exe";
    std::string line = '"' + program.string() + '"';
    for (const auto& word : std::span(command).subspan(1)) {
        // cmd.exe reads a script's arguments by rules of its own, in which no quoting is safe.
        if (is_script && quoted_argument(word) != word) throw Error("{} cannot be given '{}'", program.string(), word);
        line += " " + quoted_argument(word);
    }
    return fs::path(line).wstring();
}

// No program starts without SystemRoot.
std::wstring variable_block(Strings variables) {
    std::erase_if(variables, [](const std::string& variable) { return lower(variable).starts_with("systemroot="); });
    variables.push_back("SystemRoot=" + environment("SystemRoot"));
    std::wstring block;
    for (const auto& variable : variables) block += fs::path(variable).wstring() + L'\0';
    return block;
}

struct Pipe {
    std::shared_ptr<void> reading, writing;

    Pipe() {
        HANDLE from = nullptr;
        HANDLE to = nullptr;
        if (CreatePipe(&from, &to, nullptr, chunk_size) == 0) throw_system_failure("make", "a pipe");
        reading = owned(from);
        writing = owned(to);
    }
};

HANDLE inheritable(const std::shared_ptr<void>& end) {
    SetHandleInformation(end.get(), HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT);
    return end.get();
}

// Reads until the program has ended and left nothing. It never blocks, since the program's own children may keep the
// pipe open for long.
void collect(HANDLE pipe, HANDLE process, std::string& text) {
    for (bool has_ended = false;;) {
        check_cancelled();
        DWORD waiting = 0;
        if (PeekNamedPipe(pipe, nullptr, 0, nullptr, &waiting, nullptr) == 0 || (waiting == 0 && has_ended)) return;
        if (waiting == 0) {
            has_ended = WaitForSingleObject(process, 2) != WAIT_TIMEOUT;
            continue;
        }
        std::string more(waiting, '\0');
        if (ReadFile(pipe, more.data(), waiting, &waiting, nullptr) == 0) return;
        text.append(more, 0, waiting);
    }
}

}  // namespace

struct Process::Running : cudalayer::Immovable {
    Pipe input, output, errors;
    std::shared_ptr<void> process;
    Result result;
    std::optional<Task> output_reader, error_reader;

    ~Running() {
        if (process) TerminateProcess(process.get(), 1);
    }
};

Process::Process(Strings command, std::optional<Strings> only_variables) : running_(std::make_unique<Running>()) {
    auto& running = *running_;
    const auto program = find_program(command[0]);
    auto line = command_line(program, command);
    const bool inherits = !only_variables;
    auto variables = variable_block(std::move(only_variables).value_or(Strings()));
    {
        // A program inherits every handle that is inheritable just then, so two must not start at once.
        static std::mutex starting;
        const std::lock_guard lock(starting);
        const auto input = std::move(running.input.reading);
        const auto output = std::move(running.output.writing);
        const auto errors = std::move(running.errors.writing);
        STARTUPINFOW start{.cb = sizeof start,
                           .dwFlags = STARTF_USESTDHANDLES,
                           .hStdInput = inheritable(input),
                           .hStdOutput = inheritable(output),
                           .hStdError = inheritable(errors)};
        PROCESS_INFORMATION started{};
        if (CreateProcessW(program.c_str(), line.data(), nullptr, nullptr, TRUE, CREATE_UNICODE_ENVIRONMENT,
                           inherits ? nullptr : variables.data(), nullptr, &start, &started) == 0)
            throw_system_failure("run", program);
        CloseHandle(started.hThread);
        running.process = owned(started.hProcess);
    }
    running.output_reader.emplace(
        [&running] { collect(running.output.reading.get(), running.process.get(), running.result.output); });
    running.error_reader.emplace(
        [&running] { collect(running.errors.reading.get(), running.process.get(), running.result.errors); });
}

Process::~Process() = default;

void Process::write(std::string_view bytes) {
    while (!bytes.empty() && took_all_input_) {
        check_cancelled();
        DWORD written = 0;
        const auto size = static_cast<DWORD>(std::min(bytes.size(), chunk_size));
        took_all_input_ = WriteFile(running_->input.writing.get(), bytes.data(), size, &written, nullptr) != 0;
        bytes.remove_prefix(written);
    }
}

Process::Result Process::finish() {
    auto& running = *running_;
    running.input.writing.reset();
    while (WaitForSingleObject(running.process.get(), 50) == WAIT_TIMEOUT) check_cancelled();
    for (auto* reader : {&running.output_reader, &running.error_reader}) {
        if (*reader) (*reader)->join();
    }
    DWORD status = 1;
    GetExitCodeProcess(running.process.get(), &status);
    running.result.ok = status == 0;
    running.result.took_all_input = took_all_input_;
    return running.result;
}

}  // namespace cudalayer
