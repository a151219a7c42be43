;; A native module for Python, which cannot make an object immortal by itself. jobcell_refcounts.pyi has its interface.
(module
  (@dylink.0 (mem-info (memory 128 2) (table 1 0)))

  (import "env" "memory" (memory 1))
  (import "env" "__indirect_function_table" (table 1 funcref))
  ;; The function's name at 0 and the module's at 14, a PyModuleDef at 32,
  ;; and at 96 two PyMethodDefs, of which the empty one ends the list.
  (import "env" "__memory_base" (global $data i32))
  (import "env" "__table_base" (global $function i32))

  (import "env" "PyBool_FromLong" (func $new_bool (param i32) (result i32)))
  (import "env" "PyModule_Create2" (func $new_module (param i32 i32) (result i32)))

  (data (global.get $data) "make_immortal\00jobcell_refcounts\00")
  (elem (global.get $function) $make_immortal)

  ;; An object begins with its reference count. On 32 bits, Python leaves alone a count of 2^30 or more.
  ;; The object stays in the collector's lists, which only a debug build of Python would object to.
  (func $make_immortal (param $module i32) (param $object i32) (result i32)
    (if (i32.ge_u (i32.load (local.get $object)) (i32.const 0x40000000))
      (then (return (call $new_bool (i32.const 0)))))
    (i32.store (local.get $object) (i32.const 0x50000000))
    (call $new_bool (i32.const 1)))

  (func (export "PyInit_jobcell_refcounts") (result i32)
    (i32.store offset=96 (global.get $data) (global.get $data)) ;; ml_name
    (i32.store offset=100 (global.get $data) (global.get $function)) ;; ml_meth
    (i32.store offset=104 (global.get $data) (i32.const 8)) ;; ml_flags is METH_O
    (i32.store offset=52 (global.get $data) (i32.add (global.get $data) (i32.const 14))) ;; m_name
    (i32.store offset=64 (global.get $data) (i32.add (global.get $data) (i32.const 96))) ;; m_methods
    ;; 3 is the version of the stable ABI.
    (call $new_module (i32.add (global.get $data) (i32.const 32)) (i32.const 3))))
