# What every image starts from: the base, and an empty venv at /env.
#
# twice installs a lock's packages on the host and loads them as one layer on top of this. So no index
# setting, credential or CA bundle ever enters an image. Code is sent when a container starts.
ARG BASE=python:3.11-slim
FROM ${BASE}

# python:3.11-slim comes without bytecode, and a read-only container could not keep any.
RUN ["python3", "-c", "import compileall, re, sysconfig, venv; venv.create('/env', symlinks=True); compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2, rx=re.compile('/(tests?|site-packages|idlelib)/'))"]

USER 65534:65534
