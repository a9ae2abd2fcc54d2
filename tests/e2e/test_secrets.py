"""Marked secrets are planted in every way that is known, and must turn up nowhere."""

import base64
import gzip
import json
import re

import pytest
from support.applications import SITE, write_package, write_project
from support.files import LOCK, PYPROJECT, write_files
from support.projects import uv_env
from support.servers import Index
from support.system import run

MARK = "m4rk3d"
CREDENTIALS = """.env .env.local prod.env deploy/.ENV.production .envrc .envs/.production/.django .Renviron id_rsa
    deploy/id_ed25519 .ssh/config .gnupg/private-keys-v1.d/a tls/server.key client.p12 .aws/credentials .azure/a.json
    .config/gcloud/credentials.db application_default_credentials.json gha-creds-1a2b.json client_secret_1.json .boto
    .s3cfg rclone.conf .databrickscfg .kube/config kubeconfig .docker/config.json .dockercfg .vault-token
    terraform.tfstate .git-credentials .config/gh/hosts.yml .netrc _netrc .pypirc .npmrc .cargo/credentials.toml
    .huggingface/token hf/stored_tokens kaggle.json .streamlit/secrets.toml .dvc/config.local .pgpass .my.cnf
    .env~ prod.env.old .secrets.toml.swp secrets/db_password.txt hf_token.txt""".split()
URL = f"https://ada:{MARK}@pypi.example.com/simple"
WITH_LOGIN = {
    "pip.conf": f"[global]\nindex-url = {URL}\n",
    "poetry.toml": f'[http-basic.corp]\npassword = "{MARK}"\n',
    "Dockerfile": f"RUN pip install -i {URL} a\n",
}


def real_keys(folder):
    """Under names that tell nothing."""
    run("openssl", "genpkey", "-algorithm", "ed25519", "-out", folder / "key")
    key = (folder / "key").read_text()
    certificate = run("openssl", "req", "-x509", "-key", folder / "key", "-subj", "/CN=a")
    account = json.dumps({"type": "service_account", "private_key": key, "id": MARK})
    keys = {"deploy-1": key + MARK, "both.pem": certificate + key + MARK, "project-1a2b.json": account}
    keys["cluster.yaml"] = f"client-key-data: {base64.b64encode(key.encode()).decode()}\nname: {MARK}\n"
    return keys | {"saved.txt": (key + MARK).encode("utf-16")}, certificate


def marked_in(*folders):
    """The files that hold the mark, as they are or unpacked."""
    found = []
    for path in (path for folder in folders for path in folder.rglob("*") if path.is_file()):
        content = path.read_bytes()
        content += gzip.decompress(content) if content.startswith(b"\x1f\x8b") else b""
        if any(MARK.encode(encoding) in content for encoding in ("ascii", "utf-16-le")):
            found.append(path)
    return found


def test_no_planted_secret_is_in_a_blob_lock_sbom_cache_file_or_line_of_output(tool, app, index, registry, tmp_path):
    login = "Basic " + base64.b64encode(f"ada:{MARK}-word".encode()).decode()

    def guard(request):
        request.path = request.path.removeprefix(f"/{MARK}-token")
        if request.headers.get("Authorization") != login:
            request.reply(401)

    write_package(tmp_path / "private", "engine", {"engine.py": ""})
    write_package(tmp_path / "other", "plugin", {"plugin.py": ""})
    keys, _ = real_keys(tmp_path)
    planted = dict.fromkeys(CREDENTIALS, MARK) | WITH_LOGIN | keys
    with Index(tmp_path / "private", hook=guard) as private, Index(tmp_path / "other", hook=guard) as other:
        write_project(
            tool,
            ["engine", "plugin"],
            f'[[tool.uv.index]]\nname = "corp"\nurl = "{private.simple}"\n[tool.cudalayer]\ncopy = ["../hub:/hub"]\n'
            f'extra-index-url = "http://${{LOGIN}}@{other.host}/${{TOKEN}}/simple"\n',
        )
        tool.env |= {"UV_INDEX_CORP_USERNAME": "ada", "UV_INDEX_CORP_PASSWORD": f"{MARK}-word"}
        tool.env |= {"LOGIN": f"ada:{MARK}-word", "TOKEN": f"{MARK}-token"}
        logins = {name: value for name, value in tool.env.items() if name.startswith("UV_INDEX")}
        # The plug-in's own index is gone by the time of the build, so the spec's stands in for it.
        with Index(tmp_path / "other") as gone:
            run("uv", "lock", "-n", "--default-index", gone.simple, cwd=tool.cwd, env=uv_env(tool, index) | logins)

        app.write({f"tracked/{name}": content for name, content in planted.items()} | {"../module/lib.py": ""})
        app.commit("../module")
        app.commit()
        app.git("submodule", "add", "-q", tool.cwd / "../module", "module")
        app.git("config", "http.extraHeader", f"Authorization: {MARK}")
        app.write(planted | dict.fromkeys(["global.txt", "nested/a.txt", "module/own.txt", "docker.txt"], MARK))
        app.write({"nested/.gitignore": "a.txt", ".git/modules/module/info/exclude": "own.txt"})
        app.write({".dockerignore": "**/docker.txt\n", "conf/docker.txt": MARK, "conf/a.yaml": ""})
        write_files(tool.home, {".gitconfig": "[include]\npath = more", "more": "[core]\nexcludesFile = ~/rules"})
        write_files(tool.home, {"rules": "global.txt", ".aws/credentials": MARK})
        write_files(tmp_path / "hub", planted | {"token": MARK, "blobs/1": "weights"})
        app.link("../hub/notes", tool.home / ".aws/credentials")
        app.link("../hub/also", "deploy-1")
        assert len(marked_in(tool.cwd / "tracked")) == len(planted)

        words = (".", *app.base, "--copy=../hub:/hub", "--copy=conf:/etc/app", "-v")
        image, printed = f"{registry.host}/planted:1", ""
        for command in (
            ("plan", *words, f"--env=HF_TOKEN={MARK}"),
            ("plan", *words, "--json"),
            ("lock", *words, "-o", "../written.lock"),
            ("sbom", tool("build", *words, "--push", "-t", image, "-o", "../out").strip()),
            ("build", *words, "--push", "-t", image, "--repack"),
        ):
            printed += tool.said + tool(*command) + tool.said
        assert (private.downloads(), other.downloads()) == (
            ["engine-1.0-py3-none-any.whl"],
            ["plugin-1.0-py3-none-any.whl"],
        )
    assert MARK not in printed + (tmp_path / "written.lock").read_text()
    assert marked_in(registry.storage, app.out, tool.cache) == []
    warned = re.findall(r"warning: left out of .* \((?:credentials|they hold a private key)\): (.*)\. If", tool.said)
    assert [set(line.split(", ")) for line in warned] == [
        *({*names, *(f"tracked/{name}" for name in names)} for names in ({*CREDENTIALS, *WITH_LOGIN}, keys)),
        {*CREDENTIALS, *WITH_LOGIN, "token", "notes", "also"},
        set(keys),
    ]


def test_what_only_resembles_a_credential_goes_in(app, tmp_path):
    _, certificate = real_keys(tmp_path)
    names = [".environments/prod.yaml", ".env.example", "id_rsa.pub", "tokenizer.json", "token/vocab.txt", "secrets.py"]
    texts = {"cacert.pem": certificate, "parse.py": 'START = "-----BEGIN RSA PRIVATE KEY-----"\n'}
    texts |= {"pip.conf": "[global]\nindex-url = https://pypi.example.com\n", "urls.txt": "https://a:b@example.com/1\n"}
    texts |= {"requirements.txt": "-i https://${USER}:${PASSWORD}@pypi.example.com\ngit+ssh://git@example.com/a\n"}
    app.write(dict.fromkeys(names, "") | texts)
    assert app.files() == {*names, *texts}


def test_a_credential_comes_back_by_its_exact_path_or_by_a_copy_of_it(app, tmp_path):
    keys, _ = real_keys(tmp_path)
    app.write({".dockerignore": "!.env\n!deploy-1\n!*.json\n", ".env": "", "id_rsa": ""} | keys)
    assert set(app.build("--copy=id_rsa:/app/named")) == {".dockerignore", ".env", "deploy-1", "named"}
    assert re.findall("warning: as asked, these credentials go in.*: (.*)", app.tool.said) == [
        ".env, deploy-1",
        "id_rsa",
    ]


def test_the_hint_for_a_link_to_a_credential_offers_no_copy(app):
    app.write(["../shared/.env"])
    app.link("settings.cfg", "../shared/.env")
    said = app.error()
    assert "settings.cfg is a link to ../shared/.env, which is a credential" in said
    assert "--copy" not in said


def test_build_warns_of_a_variable_that_looks_like_a_secret(tool, app):
    app.build(f"--env=HF_TOKEN={MARK}")
    assert "warning: the variable HF_TOKEN looks like a secret" in tool.said


def test_a_copys_destination_tells_a_credential_too(app):
    app.write(["../settings/config.json", "../settings/other.json"])
    assert set(app.build("--copy=../settings:/root/.docker", below="root/.docker")) == {"other.json"}


@pytest.mark.parametrize(
    ("name", "text", "variable"),
    [
        (
            "pyproject.toml",
            PYPROJECT + f'[[tool.uv.index]]\nname = "in-house"\nurl = "{URL}"',
            "UV_INDEX_IN_HOUSE_PASS",
        ),
        ("pyproject.toml", PYPROJECT + f'[[tool.poetry.source]]\nname = "corp"\nurl = "{URL}"', "BASIC_CORP_PASSWORD"),
        ("pyproject.toml", PYPROJECT + f'[tool.cudalayer]\nextra-index-url = "{URL}"', "${INDEX_LOGIN}"),
        ("pyproject.toml", PYPROJECT + f"# was {URL}", "UV_INDEX_NAME_PASSWORD"),
        ("member/uv.toml", f"[[index]]\nname = 'b'\nurl = '{URL}'", "UV_INDEX_B_PASSWORD"),
        ("uv.lock", LOCK + f'[options]\nurl = "https://{MARK}@pypi.example.com"', "UV_INDEX_NAME_PASSWORD"),
        ("poetry.lock", f'url = "{URL}"', "UV_INDEX_NAME_PASSWORD"),
        ("Requirements-dev.TXT", f"a @ {URL}/a.whl\r\n".encode("utf-16"), "${INDEX_LOGIN}"),
        ("requirements.txt.bak", f"a @ https://example.com/a.whl?token={MARK}", "UV_INDEX_NAME_PASSWORD"),
        ("setup.cfg", f"database = postgresql://ada:{MARK}@db/a", "give it to the container"),
        ("gpu.txt", f"--extra-index-url {URL}\na", "${INDEX_LOGIN}"),
        ("prod.toml", f'extra-index-url = [\n  "{URL}",\n]', "${INDEX_LOGIN}"),
    ],
)
def test_a_login_in_a_file_that_would_go_in_is_refused_with_the_variable_to_use(app, name, text, variable):
    app.write({name: text, ".dockerignore": f"!{name}\n"})
    said = app.error("-v", status=2)
    assert re.search(rf"\n  {name}:\d+ has a login in a URL\n", said)
    assert variable in said.partition("hint: ")[2]
    assert MARK not in said
    app.write({".dockerignore": f"{name}\n"})
    assert name not in app.plan()["files"]
    assert "has a login" in app.error(f"--copy={name}:/etc/", status=2)


@pytest.mark.parametrize("login", ["ada:ada", f"ada:{MARK}"])
def test_the_hint_for_a_source_shows_no_login_or_token(app, login):
    source = f'archive = {{ url = "https://{login}@example.com/a-1.tar.gz?token={MARK}" }}'
    app.write({"../pylock.toml": f'lock-version = "1.0"\n[[packages]]\nname = "a"\nversion = "1"\n{source}\n'})
    assert "'https://example.com/a-1.tar.gz?token='" in app.error("--install=../pylock.toml", status=2)


def test_a_login_does_not_reach_the_projects_metadata(app):
    extras = f'[project.optional-dependencies]\nx = ["a @ {URL}/a.whl"]\n[tool.uv]\npackage = true\n'
    app.write({"pyproject.toml": PYPROJECT + f"dependencies = [\"b @ {URL}/b.whl ; os_name == 'nt'\"]\n" + extras})
    app.write({".dockerignore": "pyproject.toml\n"})
    assert b"b @ https://pypi.example.com/" in app.build(below=SITE)["app-1.dist-info/METADATA"]
    assert marked_in(app.out) == []
