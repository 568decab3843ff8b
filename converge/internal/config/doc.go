// Package config compiles TOML, HCL and JSON files into ordered, validated
// steps. It changes nothing on the host, runs no command, and knows kinds only
// through their declarations.
//
// The function compile is the outline. Its parts, each of which holds only earlier ones:
//
//	fileReader    reads content, and logs it as an input
//	hierarchies   opens Hiera for a scope
//	binder        matches parsed blocks to kinds and attributes
//	interpreter   evaluates one attribute or template
//	catalog       holds what is declared, by address
//	loader        follows imports, and declares a file's blocks in a module, and defines its kinds
//	evaluator     expands, merges and resolves references, each on first use
//	stepDecoder   fills a kind's struct, through a blockDecoder
//	linker        turns depends_on, notify and watch into edges, which package graph orders
//
// A body is one block, bound to its attributes. A part is a body, or one of its
// instances, in one module. A node is one address with all its parts, and a choice
// is the setting among those that wins for one attribute.
package config
