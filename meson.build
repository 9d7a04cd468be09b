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

foreach name : ['_roots']
  py.extension_module(name, 'cksl' / name + '.pyx', subdir: 'cksl', install: true)
endforeach
