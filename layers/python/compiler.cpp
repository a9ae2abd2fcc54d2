#include "layers/python/compiler.hpp"

#include "layers/os/process.hpp"
#include "layers/util/error.hpp"

namespace cudalayer {
namespace {

constexpr auto describe_script =
    "import sys; print(sys.implementation.cache_tag, '%d.%d.%d' % sys.version_info[:3], sys.executable, sep='\\n')";

// It reads "SIZE PATH\n" and a source, and answers with "SIZE\n" and a .pyc. The flags 3 mark a .pyc that holds its
// source's hash, which Python checks on import, so an edited or mounted source outranks it.
constexpr auto compile_script = R"py(
import sys
del sys.path[0]
import importlib.util as util, marshal, warnings
warnings.simplefilter("ignore")
for header in sys.stdin.buffer:
    size, path = header.decode()[:-1].split(" ", 1)
    source = sys.stdin.buffer.read(int(size))
    try:
        code = marshal.dumps(compile(source, path, "exec", dont_inherit=True))
        pyc = util.MAGIC_NUMBER + (3).to_bytes(4, "little") + util.source_hash(source) + code
    except (SyntaxError, ValueError, RecursionError):
        pyc = b""
    sys.stdout.buffer.write(b"%d\n" % len(pyc) + pyc)
)py";

// Its tag, version and path; empty where it does not run.
Strings describe(const std::string& program) {
    try {
        return split(Process({program, "-I", "-Xutf8", "-c", describe_script}).finish().output, "\n");
    } catch (const Error&) {
        return {};
    }
}

}  // namespace

PythonCompiler::PythonCompiler(const std::string& series) : tag_("cpython-" + replace_all(series, ".", "")) {
    for (const auto& name : Strings{"python" + series, "python3", "python"}) {
        const auto lines = describe(name);
        if (lines.size() != 3 || lines[0] != tag_) continue;
        version_ = lines[1];
        program_ = lines[2];
        return;
    }
    throw Error("--bytecode needs CPython {} on this machine's PATH", series)
        .hint("`uv python install {}` installs one", series)
        .usage();
}

Tree PythonCompiler::compile(const Tree& sources) const {
    if (sources.empty()) return {};
    // The order of a set's constants follows the hash seed, and no other variable may have a say.
    Process python({program_, "-B", "-S", "-c", compile_script}, Strings{"PYTHONHASHSEED=0"});
    for (const auto& [path, node] : sources)
        python.write(fmt::format("{} {}\n{}", node.data.size(), path.absolute(), node.data));
    const auto result = python.finish();
    if (!result.ok) throw Error("{} failed to compile: {}", program_, trim(result.errors));

    Tree compiled;
    std::string_view rest = result.output;
    for (const auto& source : sources) {
        const auto header = rest.substr(0, rest.find('\n'));
        const auto size = parse_number(header);
        if (!size || header.size() + *size >= rest.size()) throw Error("{} gave too little bytecode", program_);
        const auto name = source.first.name();
        const auto file = fmt::format("__pycache__/{}.{}.pyc", name.substr(0, name.rfind('.')), tag_);
        if (*size > 0)
            compiled[source.first.parent() / file] = Node::file(std::string(rest.substr(header.size() + 1, *size)));
        rest.remove_prefix(header.size() + 1 + *size);
    }
    return compiled;
}

}  // namespace cudalayer
