-- GHDL's end of the link to the bench's simulator. convdv_vhdl.cpp is the other end.
--
-- A port travels as text, with a character for each bit. This package is in the VHDL that 1993 and 2008 share.
library ieee;
use ieee.std_logic_1164.all;
use std.textio.all;

package convdv_link is
  -- Waits for the next inputs, and until their time. Ends the simulation if the bench has ended.
  procedure receive(bits : out string);
  -- Lets the design settle. The bench counts in picoseconds, so a femtosecond is no time to it.
  procedure settle;
  procedure send(bits : string);

  -- Each of these moves `at` past the bits that it takes or puts. Past the end of `bits`, put only counts.
  procedure take(bits : string; at : inout natural; value : out std_ulogic);
  procedure take(bits : string; at : inout natural; value : out bit);
  procedure take(bits : string; at : inout natural; value : out integer; low, high : integer);
  procedure put(bits : inout string; at : inout natural; value : std_ulogic);
  procedure put(bits : inout string; at : inout natural; value : bit);
  procedure put(bits : inout string; at : inout natural; value, low, high : integer);
end;

package body convdv_link is
  type character_table is array (std_ulogic) of character;
  constant CHARACTERS : character_table := "xx01zx01x";  -- for U X 0 1 Z W L H -

  procedure receive(bits : out string) is
    variable received : line;
    variable microseconds, picoseconds : integer;
    variable due : time;
  begin
    assert not endfile(input) report "the bench has ended" severity failure;
    readline(input, received);
    read(received, microseconds);
    read(received, picoseconds);
    bits := received(received'right - bits'length + 1 to received'right);
    deallocate(received);
    due := microseconds * 1 us + picoseconds * 1 ps;
    if due > now then
      wait for due - now;
    end if;
  end;

  procedure settle is
  begin
    wait for 1 fs;
  end;

  procedure send(bits : string) is
  begin
    write(output, SOH & bits & LF);
  end;

  -- The fewest bits that hold a range, in two's complement if it has negative numbers.
  function width_of(low, high : integer) return positive is
    variable largest : natural := 0;
    variable width : natural := 0;
  begin
    if high > 0 then
      largest := high;
    end if;
    if low < 0 then
      width := 1;
      if -(low + 1) > largest then
        largest := -(low + 1);
      end if;
    end if;
    while largest > 0 or width = 0 loop
      largest := largest / 2;
      width := width + 1;
    end loop;
    return width;
  end;

  procedure take(bits : string; at : inout natural; value : out std_ulogic) is
  begin
    case bits(at) is
      when '0' => value := '0';
      when '1' => value := '1';
      when 'z' => value := 'Z';
      when others => value := 'X';
    end case;
    at := at + 1;
  end;

  procedure take(bits : string; at : inout natural; value : out bit) is
  begin
    value := bit'val(boolean'pos(bits(at) = '1'));
    at := at + 1;
  end;

  -- A value outside the range becomes the nearest one inside, since a port carries noise while it is not valid.
  procedure take(bits : string; at : inout natural; value : out integer; low, high : integer) is
    variable number : integer := 0;
  begin
    if low < 0 and bits(at) = '1' then
      number := -1;
    end if;
    for unused in 1 to width_of(low, high) loop
      number := 2 * number + boolean'pos(bits(at) = '1');
      at := at + 1;
    end loop;
    if number < low then
      value := low;
    elsif number > high then
      value := high;
    else
      value := number;
    end if;
  end;

  procedure put(bits : inout string; at : inout natural; value : std_ulogic) is
  begin
    if at <= bits'right then
      bits(at) := CHARACTERS(value);
    end if;
    at := at + 1;
  end;

  procedure put(bits : inout string; at : inout natural; value : bit) is
  begin
    put(bits, at, to_stdulogic(value));
  end;

  procedure put(bits : inout string; at : inout natural; value, low, high : integer) is
    constant width : positive := width_of(low, high);
    variable rest : integer := value;
    variable place : natural;
  begin
    for from_right in 1 to width loop
      place := at + width - from_right;
      put(bits, place, bit'val(rest mod 2));
      rest := (rest - rest mod 2) / 2;
    end loop;
    at := at + width;
  end;
end;
