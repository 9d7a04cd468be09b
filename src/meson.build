cc = meson.get_compiler('c')

# clang-cl takes the code of gcc and clang, and their options after a prefix.
clang_cl = cc.get_id() == 'clang-cl'
gnu = clang_cl ? '/clang:' : ''

# ISO C mode turns fused multiply-add off. Traps keep a clamp from vectorizing, and errno a root.
loop_flags = cc.get_supported_arguments(
  gnu + '-ffp-contract=fast', gnu + '-fno-trapping-math', gnu + '-fno-math-errno',
)

levels = {'baseline': []}
dispatch_flags = []
if get_option('scalar')
  levels += {'baseline': ['-DCKSL_SCALAR']}
elif host_machine.cpu_family() == 'x86_64' and (clang_cl or cc.get_argument_syntax() == 'gcc')
  avx2 = ['-mavx2', '-mfma']
  levels += {'avx2': avx2, 'avx512': avx2 + ['-mavx512f', gnu + '-mprefer-vector-width=512']}
  dispatch_flags += '-DCKSL_X86'
endif

tables = []
foreach level, flags : levels
  foreach bits : ['32', '64']
    name = f'cksl_@level@_@bits@'
    tables += static_library(
      name, 'loops.c', c_args: loop_flags + flags + ['-DBITS=' + bits, '-DTABLE=' + name],
    )
  endforeach
endforeach

loops = declare_dependency(
  link_with: static_library('dispatch', 'dispatch.c', c_args: dispatch_flags, link_with: tables),
  include_directories: '.',
)
