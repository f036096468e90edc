library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;

package fir_pkg is
  constant MOST_TAPS : positive := 4;

  subtype sample_t is signed(7 downto 0);
  type samples_t is array (MOST_TAPS - 1 downto 0) of sample_t;

  type settings_t is record
    taps    : positive range 1 to MOST_TAPS;
    weights : samples_t;  -- the one for the oldest sample is weights(0)
    relu    : boolean;
  end record;
end;
