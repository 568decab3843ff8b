package funcs

import (
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"

	"github.com/zclconf/go-cty/cty"
)

func networks() Table {
	return Table{
		"cidrhost":    define(cty.String, cidrhost, text("prefix"), typed("hostnum", cty.Number)),
		"cidrnetmask": define(cty.String, cidrnetmask, text("prefix")),
		"cidrsubnet":  define(cty.String, cidrsubnet, text("prefix"), typed("newbits", cty.Number), typed("netnum", cty.Number)),
	}
}

func parsePrefix(value cty.Value) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(value.AsString())
	if err != nil {
		return prefix, fmt.Errorf("%q is not a prefix such as 10.0.0.0/24", value.AsString())
	}
	return prefix.Masked(), nil
}

func integer(value cty.Value) (*big.Int, error) {
	if !value.AsBigFloat().IsInt() {
		return nil, errors.New("the number must be whole")
	}
	number, _ := value.AsBigFloat().Int(nil)
	return number, nil
}

// nth returns the start of part number n, when prefix is cut into parts whose
// own prefixes have length bits.
func nth(prefix netip.Prefix, bits int, n *big.Int) (netip.Addr, error) {
	if n.Sign() < 0 || n.BitLen() > bits-prefix.Bits() {
		return netip.Addr{}, fmt.Errorf("%s has no room for that number", prefix)
	}
	bytes := prefix.Addr().AsSlice()
	offset := new(big.Int).Lsh(n, uint(prefix.Addr().BitLen()-bits))
	address, _ := netip.AddrFromSlice(offset.Or(offset, new(big.Int).SetBytes(bytes)).FillBytes(bytes))
	return address, nil
}

// cidrhost counts a negative number from the end.
func cidrhost(args []cty.Value) (cty.Value, error) {
	prefix, prefixErr := parsePrefix(args[0])
	number, numberErr := integer(args[1])
	if err := errors.Join(prefixErr, numberErr); err != nil {
		return cty.NilVal, err
	}
	length := prefix.Addr().BitLen()
	if number.Sign() < 0 {
		number.Add(number, new(big.Int).Lsh(big.NewInt(1), uint(length-prefix.Bits())))
	}
	address, err := nth(prefix, length, number)
	return cty.StringVal(address.String()), err
}

func cidrsubnet(args []cty.Value) (cty.Value, error) {
	prefix, prefixErr := parsePrefix(args[0])
	newBits, bitsErr := integer(args[1])
	number, numberErr := integer(args[2])
	if err := errors.Join(prefixErr, bitsErr, numberErr); err != nil {
		return cty.NilVal, err
	}
	if room := prefix.Addr().BitLen() - prefix.Bits(); newBits.Sign() < 0 || newBits.Cmp(big.NewInt(int64(room))) > 0 {
		return cty.NilVal, fmt.Errorf("%s can be extended by 0 to %d bits", prefix, room)
	}
	bits := prefix.Bits() + int(newBits.Int64())
	address, err := nth(prefix, bits, number)
	return cty.StringVal(netip.PrefixFrom(address, bits).String()), err
}

func cidrnetmask(args []cty.Value) (cty.Value, error) {
	prefix, err := parsePrefix(args[0])
	if err != nil {
		return cty.NilVal, err
	}
	if !prefix.Addr().Is4() {
		return cty.NilVal, errors.New("only an IPv4 prefix has a netmask")
	}
	return cty.StringVal(net.IP(net.CIDRMask(prefix.Bits(), prefix.Addr().BitLen())).String()), nil
}
