project(
  'cksl', 'c', 'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

add_project_arguments(
  '-Xlanguage_level=3,wraparound=False,cdivision=True,initializedcheck=False',
  '-Xfreethreading_compatible=True',  # or an import would turn the GIL back on
  '-Xboundscheck=' + get_option('boundscheck').to_string('True', 'False'),
  language: 'cython',
)

subdir('src')

left_out = []  # the Cython sources, and any build of them that was linked into the source tree
modules = {
  '_core': [loops], '_iterations': [loops], '_search': [loops],
  '_lapack': [], '_roots': [], '_scan': [],
}
foreach name, needs : modules
  py.extension_module(
    name, 'cksl' / name + '.pyx',
    c_args: loop_flags, dependencies: needs, subdir: 'cksl', install: true,
  )
  left_out += [name + '.pyx', name + '.pxd', name + py.get_variable('EXT_SUFFIX')]
endforeach

install_subdir(
  'cksl',
  install_dir: py.get_install_dir(),
  exclude_files: left_out,
  exclude_directories: ['__pycache__'],
  install_tag: 'python-runtime',
)
