-- Sums products, and then scales the sum with the operators that GHDL 2 synthesises wrongly.
library ieee;
use ieee.std_logic_1164.all;
use ieee.numeric_std.all;
use work.mac_types.all;

entity Mac is
  generic (Width : natural := 4; Bug : boolean := false);
  port (
    CLK   : in std_logic;
    Mode  : in unsigned(1 downto 0);
    input : in signed(Width - 1 downto 0);
    Weight : in signed(Width - 1 downto 0);
    Sum   : out signed(31 downto 0));
end;

architecture rtl of Mac is
  signal total : sum_t := (others => '0');
  signal product : sum_t;
begin
  multiplier : entity work.Multiplier generic map (Width, Bug) port map (input, Weight, product);

  process (CLK) begin
    if rising_edge(CLK) then
      case Mode is
        when "00" => total <= product;
        when "01" => total <= total;
        when others => total <= total + product;
      end case;
    end if;
  end process;

  Sum <= resize(
    shift_right(total, 2) + total / OFFSET + total mod OFFSET + total rem OFFSET + abs total + minimum(total, OFFSET), 32);
end;
