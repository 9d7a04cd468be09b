project(
  'cksl', 'c', 'cython',
  meson_version: '>=1.3',
  default_options: ['buildtype=release', 'c_std=c11'],
)

py = import('python').find_installation(pure: false)

add_project_arguments(
  '-Xlanguage_level=3,wraparound=False,cdivision=True,initializedcheck=False',
  '-Xboundscheck=' + get_option('boundscheck').to_string('True', 'False'),
  language: 'cython',
)

subdir('src')

foreach name, needs : {'_core': [loops], '_lapack': [], '_roots': [], '_scan': []}
  py.extension_module(
    name, 'cksl' / name + '.pyx',
    c_args: loop_flags, dependencies: needs, subdir: 'cksl', install: true,
  )
endforeach

install_subdir(
  'cksl',
  install_dir: py.get_install_dir(),
  install_tag: 'python-runtime',
)
